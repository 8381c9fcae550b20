/** Which model a chat's requests go to, what its server has been found to refuse, and the wait for that server. */

import { setUpModel } from '../model/setup.ts';
import { inSlot } from '../model/slots.ts';
import { whenReady } from '../model/waiting.ts';
import type { Effort, ModelSetup, Refused } from '../protocol/model.ts';
import { unlessFailed } from '../protocol/problem.ts';
import { isStoredAlike } from '../store/requests.ts';
import type { Recording, Run } from './run.ts';

/** Makes the attempt again while the server is loading or busy, and shows the wait. */
function whenServerIsReady<Result>(
  run: Recording,
  attempt: () => Promise<Result>,
  signal = run.signal,
): Promise<Result> {
  return whenReady(attempt, {
    signal,
    seconds: run.services.settings().limits.prefillSeconds,
    onWait: (why, label) => run.show({ doing: why === 'loading' ? 'loading' : 'retrying', label }),
  });
}

/** A reply may be far longer than this, but few are. */
const USUAL_REPLY_TOKENS = 4_096;

/** Makes a request once the server has a slot for it: the user's own chats first, then their children, then evals. */
export function inTurn<Result>(
  run: Recording,
  size: { prompt: number; reply: number },
  attempt: () => Promise<Result>,
  signal = run.signal,
): Promise<Result> {
  const { chat, services } = run;
  const { owner } = chat.state;
  const claim = {
    rank: (services.store.chats.get(owner ?? chat.id)?.listed ? 0 : 2) + (owner ? 1 : 0),
    tokens: size.prompt + Math.min(size.reply, USUAL_REPLY_TOKENS),
    signal,
    onWait: () => run.show({ doing: 'retrying', label: 'Waiting for the model, which is busy with other work' }),
  };
  return inSlot(chat.working.model, claim, () => whenServerIsReady(run, attempt, signal));
}

/** Nothing tells this process that another has chosen a model. */
const CHOICE_WATCH_MS = 250;

function chosenNow({ services, chat }: Run): string {
  return JSON.stringify([services.models.choice?.(chat.id), services.settings().limits]);
}

/** Takes up a model or a limit that the user changed during the task, and says whether there was one. */
export async function followChoice(run: Run): Promise<boolean> {
  if (run.chosen === chosenNow(run)) return false;
  await chooseModel(run, run.chat.working.task.request.effort);
  return true;
}

/** Gives undefined, and abandons the work, once the user turns to another model or server. */
export async function whileChosen<Result>(
  run: Run,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result | undefined> {
  const choice = (): string | undefined => run.services.models.choice?.(run.chat.id);
  const [first, changed] = [choice(), new AbortController()];
  const watch = setInterval(() => (unlessFailed(choice) ?? first) !== first && changed.abort(), CHOICE_WATCH_MS);
  try {
    return await work(AbortSignal.any([run.signal, changed.signal]));
  } catch (error) {
    if (run.signal.aborted || (!changed.signal.aborted && choice() === first)) throw error;
    run.chosen = undefined;
    return undefined;
  } finally {
    clearInterval(watch);
  }
}

/** Records the model and the limits if they are new. The way to call stays as it was for as long as the model does. */
export async function chooseModel(run: Run, effort: Effort, learned?: Refused): Promise<void> {
  run.chosen = chosenNow(run);
  const described = await whileChosen(run, async (signal) => {
    const endpoint = await run.endpoint();
    return { endpoint, found: await whenServerIsReady(run, () => setUpModel(endpoint, effort, signal), signal) };
  });
  if (!described) return chooseModel(run, effort);
  const { endpoint, found } = described;
  const before = run.chat.state;
  const refused = refusedBy(found, before.model, learned);
  const model: ModelSetup = {
    ...found,
    calls: endpoint.calls ?? (before.model.name === found.name ? before.model.calls : found.calls),
    replayReasoning: found.replayReasoning && !refused?.reasoning,
    sees: refused?.images ? false : found.sees,
    budgetField: refused?.budget ? undefined : found.budgetField,
    refused,
  };
  const set = run.services.settings().limits;
  // These send nothing while the model writes a call, which for a whole file takes minutes.
  const sendsCallsWhole = found.server === 'ollama' || found.server === 'lm-studio';
  const limits = {
    ...set,
    outputTokens: Math.min(set.outputTokens, refused?.outputOver ?? Infinity),
    idleSeconds: Math.max(set.idleSeconds, sendsCallsWhole ? set.prefillSeconds : 0),
  };
  const same = isStoredAlike([model, limits], [before.model, before.limits]);
  if (!same) run.chat.append({ type: 'model.chosen', model, limits });
}

/** What was learned holds for as long as the same server runs the same model in the same window. */
function refusedBy(found: ModelSetup, before: ModelSetup, learned: Refused | undefined): Refused | undefined {
  const same = found.baseUrl === before.baseUrl && found.name === before.name && found.context === before.context;
  const known = same ? before.refused : undefined;
  if (!learned) return known;
  return { ...known, ...learned, ...(learned.tools && { tools: [...(known?.tools ?? []), ...learned.tools] }) };
}
