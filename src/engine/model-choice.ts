/** Which model a chat's requests go to, what its server has been found to refuse, and the wait for that server. */
import { setUpModel } from '../model/setup.ts';
import { whenReady } from '../model/waiting.ts';
import type { Effort, ModelSetup, Refused } from '../protocol/model.ts';
import { isStoredAlike } from '../store/requests.ts';
import type { Run } from './run.ts';

/** Makes the attempt again while the server is loading or busy, and shows the wait. */
export function whenServerIsReady<Result>(run: Run, attempt: () => Promise<Result>): Promise<Result> {
  return whenReady(attempt, {
    signal: run.signal,
    seconds: run.services.settings().limits.prefillSeconds,
    onWait: (why, label) => run.show({ doing: why === 'loading' ? 'loading' : 'retrying', label }),
  });
}

/** Records the model and the limits if they are new. The way to call stays as it was for as long as the model does. */
export async function chooseModel(run: Run, effort: Effort, learned?: Refused): Promise<void> {
  const endpoint = await run.endpoint();
  const found = await whenServerIsReady(run, () => setUpModel(endpoint, effort, run.signal));
  const before = run.chat.state;
  const refused = refusedBy(found, before.model, learned);
  const model: ModelSetup = {
    ...found,
    calls: endpoint.calls ?? (before.model.name === found.name ? before.model.calls : found.calls),
    replayReasoning: found.replayReasoning && !refused?.reasoning,
    refused,
  };
  const set = run.services.settings().limits;
  const limits = { ...set, outputTokens: Math.min(set.outputTokens, refused?.outputOver ?? Infinity) };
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
