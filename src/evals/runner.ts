/** Sets a run up, and plays the rounds that it still lacks. */
import { hash, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { PROMPTS, unknownPrompt } from '../agent/prompts.ts';
import { setUpModel } from '../model/setup.ts';
import type { EvalRun, Round, RunOptions } from '../protocol/evals.ts';
import { Problem } from '../protocol/problem.ts';
import type { Case } from './case.ts';
import { summaryOf } from './find-cases.ts';
import { type Host, playRound } from './round.ts';
import { forgetChat, holdRun, roundKey, roundsOf, roundsWanted, runsIn } from './runs.ts';

/** For a model whose profile leaves sampling to the server, which might change it between two runs. */
const SAMPLING = { temperature: 0.6, top_p: 0.95 };

/** `baseUrl` names a server that is not the chosen one, so that a resumed run finds it again. */
export async function createRun(
  host: Host,
  cases: Case[],
  { temperature, calls, baseUrl, ...options }: RunOptions & { baseUrl?: string },
  signal: AbortSignal,
): Promise<EvalRun> {
  const { effort, limits, prompts, planning, review } = host.settings();
  const misspelled = unknownPrompt(Object.keys(prompts));
  if (misspelled) throw new Problem(misspelled);
  const needsModel = cases.some(({ level }) => level !== 'unit');
  const found = needsModel ? await setUpModel(await host.models.endpoint(signal), effort, signal) : undefined;
  const run: EvalRun = {
    ...options,
    id: randomBytes(4).toString('hex'),
    started: Date.now(),
    model: found
      ? {
          name: found.name,
          baseUrl,
          context: found.context,
          calls: calls ?? found.calls,
          sampling: { ...SAMPLING, ...found.options, ...(temperature !== undefined && { temperature }) },
        }
      : null,
    planning: options.planning ?? planning,
    review: options.review ?? review,
    effort,
    limits,
    prompts,
    wording: wordingOf(prompts),
    cases: cases.map((one) => {
      const { file: _, ...content } = one;
      return { ...summaryOf(one), blob: host.store.blobs.put(JSON.stringify(content)) };
    }),
  };
  runsIn(host.store).put(run.id, run);
  return run;
}

function wordingOf(prompts: Record<string, string>): string {
  return hash('sha256', JSON.stringify({ ...PROMPTS, ...prompts })).slice(0, 8);
}

/** Refuses to go on where the later rounds would measure something else than the earlier ones. */
export async function checkResumable(host: Host, run: EvalRun, signal: AbortSignal): Promise<void> {
  if (!run.model) return;
  if (wordingOf(run.prompts) !== run.wording)
    throw new Problem("Junior's built-in prompts have changed since this run began. Start a new run.");
  const { name } = await setUpModel(await host.models.endpoint(signal), run.effort, signal);
  if (name !== run.model.name)
    throw new Problem(`This run began on ${run.model.name}, and the model is now ${name}. Choose that one again.`);
}

/** Rounds that ended in an error are played again. Every case gets a first round before any gets a second. */
export async function playRun(
  host: Host,
  run: EvalRun,
  { signal, onRound }: { signal: AbortSignal; onRound(round: Round): void },
): Promise<void> {
  const { store } = host;
  const release = holdRun(store, run.id);
  try {
    const rounds = roundsOf(store, run.id);
    const judged = (name: string, round: number): boolean =>
      (rounds.get(roundKey(name, round))?.outcome ?? 'error') !== 'error';
    const missing = run.cases
      .flatMap((one) => Array.from({ length: roundsWanted(run, one) }, (_, index) => ({ one, round: index + 1 })))
      .filter(({ one, round }) => !judged(one.name, round))
      .sort((a, b) => a.round - b.round);
    const limit = pLimit(run.concurrency);
    const played = missing.map(({ one, round }) =>
      limit(async () => {
        if (signal.aborted) return;
        const given: Case = { ...JSON.parse(new TextDecoder().decode(store.blobs.get(one.blob))), file: one.file };
        const result = await playRound(host, run, given, round, signal);
        if (!result) return;
        const replaced = rounds.get(roundKey(one.name, round))?.chat;
        rounds.put(roundKey(one.name, round), result);
        if (replaced) forgetChat(store, replaced);
        onRound(result);
      }),
    );
    // The lease is kept until the last round has left the store alone.
    await Promise.allSettled(played);
    await Promise.all(played);
  } finally {
    release();
  }
}
