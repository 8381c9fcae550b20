import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ScriptedCall, ScriptedReply } from './script.ts';
import { countTokens } from './scripted-rules.ts';

type Turn = { number: number; model: string; prompt: number; cached: number; reportsUsage: boolean };

function argumentsOf(call: ScriptedCall) {
  return typeof call.args === 'string' ? call.args : JSON.stringify(call.args);
}

/** The reply's first call, or else its text, as a model under the constrained schema would write it. */
export function constrained(reply: ScriptedReply): ScriptedReply {
  const [call] = reply.calls ?? [];
  if (call) return { ...reply, calls: [], text: `{"name":"${call.name}","arguments":${argumentsOf(call)}}` };
  return reply.text === undefined ? reply : { ...reply, text: JSON.stringify({ message: reply.text }) };
}

export function sendJson(response: ServerResponse, status: number, body: object | string, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

function* deltasOf(reply: ScriptedReply, turn: Turn) {
  const pieces = (text = '') => text.match(new RegExp(`.{1,${reply.pieceSize ?? 256}}`, 'gsu')) ?? [];
  for (const reasoning of pieces(reply.reasoning)) yield { reasoning };
  for (const content of pieces(reply.text)) yield { content };
  for (const [index, call] of (reply.calls ?? []).entries()) {
    const id = call.id === undefined ? `call-${turn.number}-${index}` : (call.id ?? undefined);
    yield { tool_calls: [{ index, id, type: 'function', function: { name: call.name } }] };
    for (const piece of pieces(argumentsOf(call))) yield { tool_calls: [{ index, function: { arguments: piece } }] };
  }
  yield* reply.deltas ?? [];
}

function usageOf(reply: ScriptedReply, turn: Turn) {
  const written = [reply.reasoning, reply.text, ...(reply.calls ?? []).map(argumentsOf)].join('');
  const { prompt, cached, output } = { ...turn, output: countTokens(written), ...reply.usage };
  return {
    prompt_tokens: prompt,
    completion_tokens: output,
    total_tokens: prompt + output,
    prompt_tokens_details: { cached_tokens: Math.min(cached, prompt) },
  };
}

function pause(time: number | Promise<unknown>) {
  return typeof time === 'number' ? sleep(time, undefined, { ref: false }) : time;
}

export async function streamScripted(response: ServerResponse, reply: ScriptedReply, turn: Turn) {
  const send = (data: object) => response.write(`data: ${JSON.stringify(data)}\n\n`);
  const head = { id: `chatcmpl-${turn.number}`, object: 'chat.completion.chunk', model: turn.model };
  const sendDelta = (delta: object, finish: string | null = null) =>
    send({ ...head, choices: [{ index: 0, delta, finish_reason: finish }] });

  if (reply.wait) await pause(reply.wait);
  if (reply.error) return sendJson(response, reply.error.status, reply.error.body, reply.error.headers);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  if (reply.prefill) {
    response.flushHeaders();
    await pause(reply.prefill);
  }
  sendDelta({ role: 'assistant', content: '' });
  for (const delta of deltasOf(reply, turn)) {
    if (response.destroyed) return;
    sendDelta(delta);
    if (reply.pieceMs) await pause(reply.pieceMs);
  }

  const { ending } = reply;
  if (ending === 'hang') return;
  if (ending === 'drop') return void response.write('\n', () => response.destroy());
  if (ending && 'endless' in ending) {
    while (!response.destroyed) {
      for (let sent = 0; sent < (reply.pieceMs ? 1 : 20); sent++) sendDelta(ending.endless);
      await pause(reply.pieceMs ?? 1);
    }
    return;
  }
  if (reply.finish === null) return void response.end();
  if (ending) send({ error: ending.error });
  else sendDelta({}, reply.finish ?? (reply.calls?.length ? 'tool_calls' : 'stop'));
  if (!ending && turn.reportsUsage && reply.usage !== null) send({ ...head, choices: [], usage: usageOf(reply, turn) });
  response.end('data: [DONE]\n\n');
}
