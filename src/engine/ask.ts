/** The model's turn: the request, its record, and the reply. */
import { setTimeout as sleep } from 'node:timers/promises';
import { estimateOf, isUndercounted } from '../agent/context.ts';
import { renderRequest, styleOf } from '../agent/render.ts';
import { liveText } from '../agent/reply/live.ts';
import { readReply } from '../agent/reply/read.ts';
import type { Working } from '../agent/state.ts';
import { streamReply } from '../model/client.ts';
import { ModelFailure } from '../model/failure.ts';
import type { CallStyle, RawReply, Reply } from '../protocol/model.ts';
import { differenceOf, hashRequest } from '../store/requests.ts';
import type { Doing } from './activity.ts';
import { notice } from './recording.ts';
import type { Run } from './run.ts';
import { chooseModel } from './setup.ts';

/** Below this, a low count says more about the guess than about the server. */
const LEAST_TRIMMED = 2_500;

export async function askModel(run: Run, afterMs: number): Promise<void> {
  const { chat, signal } = run;
  if (afterMs > 0) {
    run.show({ doing: 'retrying', label: chat.working.task.failure?.message });
    await sleep(afterMs, undefined, { signal });
  }
  const state = chat.working;
  const style = styleOf(state.model, state.setup.tools);
  const request = renderRequest(state);
  const estimate = estimateOf(state);
  const difference = differenceOf(run.sent ?? run.services.store.log.requestAt(chat.head), request);
  chat.append({ type: 'model.requested', hash: hashRequest(request), estimate, difference });
  run.sent = request;
  run.show({ doing: 'reading' });
  let raw: RawReply;
  try {
    raw = await streamReply(await run.endpoint(), request, {
      signal,
      limits: state.limits,
      onProgress: (soFar) => run.show(() => activityOf(soFar, style)),
    });
  } catch (error) {
    if (!(error instanceof ModelFailure) || signal.aborted) throw error;
    chat.append({ type: 'model.failed', failure: error.failure });
    return;
  } finally {
    run.show(null);
  }
  const { usage, timing } = raw;
  let reply = read(state, raw, request.max_tokens);
  if (reply.fault === 'unclear' && state.task.lastFault === 'unclear') {
    // The model is asked only once.
    reply = { ...reply, fault: undefined };
    notice(run, 'The next reply holds a call among other words. It did not run.');
  }
  chat.append({ type: 'model.replied', reply, raw: run.services.store.blobs.put(JSON.stringify(raw)), usage, timing });

  const wasTrimmed =
    state.last?.usage && state.estimate > LEAST_TRIMMED && isUndercounted(state.last.usage.prompt, state.estimate);
  if (usage && usage.prompt > 0 && estimate > LEAST_TRIMMED && isUndercounted(usage.prompt, estimate) && !wasTrimmed) {
    const text = `The server counted ${usage.prompt} prompt tokens in a request of about ${estimate}, so it probably dropped part of the conversation. Give the server a larger context, or tell Junior its real size.`;
    notice(run, text);
    await chooseModel(run, state.task.request.effort);
  } else if (state.turn === 0 && state.model.server === 'ollama') {
    // Ollama tells its real context only once the model is loaded.
    await chooseModel(run, state.task.request.effort);
  }
}

function read({ setup, model, turn }: Working, raw: RawReply, maxTokens: number): Reply {
  const options = { tools: setup.tools, calls: styleOf(model, setup.tools), maxTokens, turn };
  const reportTool = setup.tools.find(({ traits }) => traits?.kind === 'report');
  const [field] = Object.keys(reportTool?.parameters.properties ?? {});
  const isBareReport = raw.calls.length === 0 && /^\s*\{\s*"(\w+)"/.exec(raw.content)?.[1] === field;
  if (!reportTool || !isBareReport) return readReply(raw, options);
  // Under the report's schema, or from a model that writes it as plain JSON, the reply is the call's arguments.
  const calls = [{ name: reportTool.name, arguments: raw.content }];
  return readReply({ ...raw, content: '', calls }, { ...options, calls: 'native' });
}

function activityOf(soFar: { content: string; reasoning: string; call?: string }, style: CallStyle): Doing {
  const live = liveText(soFar.content, style);
  const reasoning = soFar.reasoning + live.reasoning;
  return {
    doing: reasoning && !live.text && !soFar.call ? 'thinking' : 'writing',
    label: soFar.call,
    text: live.text,
    reasoning,
  };
}
