/** The model's turn: the request, its record, and the reply. */

import { setTimeout as sleep } from 'node:timers/promises';
import { estimateOf, isUndercounted, sentImageTokens, sizeOf } from '../agent/context.ts';
import { imagesIn } from '../agent/messages.ts';
import { renderRequest, styleOf } from '../agent/render.ts';
import { independentOf, upToTextCalls } from '../agent/reply/ahead.ts';
import { liveText } from '../agent/reply/live.ts';
import { readReply } from '../agent/reply/read.ts';
import type { Working } from '../agent/state.ts';
import { streamReply } from '../model/client.ts';
import { diagnose } from '../model/diagnose.ts';
import { ModelFailure, withLastWords } from '../model/failure.ts';
import type { SoFar } from '../model/stream.ts';
import type { CallStyle, RawReply, Reply, WireRequest } from '../protocol/model.ts';
import { fieldsOf } from '../protocol/tools.ts';
import { differenceOf, hashRequest, withImageData } from '../store/requests.ts';
import type { Doing } from './activity.ts';
import { chooseModel, followChoice, inTurn, whileChosen } from './model-choice.ts';
import { notice, noticeOnce } from './recording.ts';
import type { Run } from './run.ts';

/** Below this, a low count says more about the guess than about the server. */
const LEAST_TRIMMED = 2_500;
/** Each look for a call is a pass over the content, so a longer one is looked at only as it grows by a twentieth. */
const SHORT_CONTENT = 4_000;

export async function askModel(run: Run, afterMs: number): Promise<void> {
  const { chat, signal } = run;
  if (afterMs > 0) {
    run.show({ doing: 'retrying' });
    await sleep(afterMs, undefined, { signal });
  }
  // Another model has another window, so the next move is decided anew.
  if (await followChoice(run)) return;
  const endpoint = await run.endpoint();
  const state = chat.working;
  const style = styleOf(state.model, state.setup.tools);
  if (state.model.sees === false && imagesIn(state.messages.slice(state.sent)).length > 0)
    noticeOnce(
      run,
      `${state.model.name} cannot see images. It is told only that there was one. Choose a model with vision.`,
    );
  const stored = renderRequest(state);
  const estimate = estimateOf(state);
  const difference = differenceOf(run.sent ?? run.services.store.log.requestAt(chat.head), stored);
  chat.append({ type: 'model.requested', hash: hashRequest(stored), estimate, difference });
  run.sent = stored;
  const request = imagesIn(state.messages).length > 0 ? withImageData(stored, run.services.store.blobs) : stored;
  let raw: RawReply | undefined;
  let attempts = 0;
  let streamed = '';
  try {
    raw = await whileChosen(run, (wanted) => {
      const attempt = (): Promise<RawReply> => {
        attempts++;
        run.show({ doing: 'reading' });
        return streamReply(endpoint, request, {
          signal: wanted,
          limits: state.limits,
          isAhead: run.isEnough
            ? ({ content }) => run.isEnough?.(liveText(content, style).text) === true
            : watchAhead(state, style),
          onProgress(soFar) {
            streamed = soFar.content;
            run.show(() => activityOf(soFar, style));
          },
        });
      };
      return inTurn(run, { prompt: sizeOf(state), reply: request.max_tokens }, attempt, wanted);
    });
  } catch (error) {
    const said = signal.aborted ? liveText(streamed, style).text : '';
    if (said.trim()) chat.append({ type: 'model.stopped', text: said });
    if (!(error instanceof ModelFailure) || signal.aborted) throw error;
    return await recordFailure(run, request, error);
  } finally {
    run.show(null);
  }
  if (!raw) return;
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
  // Some models spend next to nothing on an image.
  const ofWords = estimate - sentImageTokens(state);
  if (usage && usage.prompt > 0 && ofWords > LEAST_TRIMMED && isUndercounted(usage.prompt, ofWords) && !wasTrimmed) {
    const text = `The server counted ${usage.prompt} prompt tokens in a request of about ${estimate}, so it probably dropped part of the conversation. Give the server a larger context, or tell Junior its real size.`;
    notice(run, text);
    await chooseModel(run, state.task.request.effort);
  } else if (attempts > 1 || (state.turn === 0 && ['ollama', 'lm-studio'].includes(state.model.server))) {
    // A server tells its real context only once the model is loaded.
    await chooseModel(run, state.task.request.effort);
  }
}

/** A refusal that names no known cause is looked into, and so is a server that fails a second time. */
async function recordFailure(run: Run, request: WireRequest, error: ModelFailure): Promise<void> {
  const state = run.chat.working;
  const { kind } = error.failure;
  if (kind !== 'refused' && (kind !== 'dropped' || state.task.tally.failures === 0))
    return void run.chat.append({ type: 'model.failed', failure: withLastWords(error.failure, state.task.failure) });

  run.show({ doing: 'connecting', label: 'Finding out what the server refuses' });
  const outsideTools = state.setup.tools.filter(({ server }) => server).map(({ name }) => name);
  const failed = { request, error, tokens: sizeOf(state), outsideTools };
  const { failure, refused } = await diagnose(await run.endpoint(), failed, run.signal);
  run.chat.append({ type: 'model.failed', failure });
  if (refused) await chooseModel(run, state.task.request.effort, refused);
}

function watchAhead({ setup: { tools }, seen, task }: Working, style: CallStyle): (soFar: SoFar) => boolean {
  let lookedAt = 0;
  return ({ content, reasoning, calls }) => {
    if (calls.length > 0) return independentOf(calls, tools, seen) < calls.length;
    if (style !== 'native' || tools.length === 0 || content.length <= lookedAt * (lookedAt > SHORT_CONTENT ? 1.05 : 1))
      return false;
    lookedAt = content.length;
    const text = upToTextCalls(content, tools, reasoning !== '');
    // The model is asked only once whether it meant a call, so the second such reply is its answer.
    return text !== undefined && (text.sure || task.lastFault !== 'unclear');
  };
}

function read({ setup, model, turn, seen }: Working, raw: RawReply, maxTokens: number): Reply {
  const options = { tools: setup.tools, calls: styleOf(model, setup.tools), maxTokens, turn, seen };
  const reportTool = setup.tools.find(({ traits }) => traits?.intent === 'report');
  const [field = '', shape] = Object.entries(reportTool?.parameters.properties ?? {})[0] ?? [];
  const asReport = (name: string, args: string): Reply =>
    readReply({ ...raw, content: '', calls: [{ name, arguments: args }] }, { ...options, calls: 'native' });
  // Under the report's schema, or from a model that writes it as plain JSON, the reply is the call's arguments.
  if (reportTool && raw.calls.length === 0 && /^\s*\{\s*"(\w+)"/.exec(raw.content)?.[1] === field)
    return asReport(reportTool.name, raw.content);
  const reply = readReply(raw, options);
  // A report that is only words need not be written a second time.
  const isWords = fieldsOf(shape).type === 'string' && reply.calls.length === 0 && !reply.fault;
  return reportTool && isWords ? asReport(reportTool.name, JSON.stringify({ [field]: reply.text })) : reply;
}

function activityOf(soFar: SoFar, style: CallStyle): Doing {
  const live = liveText(soFar.content, style);
  const reasoning = soFar.reasoning + live.reasoning;
  return {
    doing: reasoning && !live.text && soFar.calls.length === 0 ? 'thinking' : 'writing',
    label: soFar.calls.at(-1)?.name,
    text: live.text,
    reasoning,
  };
}
