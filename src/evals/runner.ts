/** Sets a run up, and plays the rounds that it still lacks. */

import { hash, randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { PROMPTS } from '../agent/prompts.ts';
import { rewordingFaults } from '../agent/rewording.ts';
import { INTERRUPTED } from '../engine/halt.ts';
import type { Services } from '../engine/services.ts';
import { setUpModel } from '../model/setup.ts';
import { CaseSummary, type EvalRun, type Round, type RunOptions } from '../protocol/evals.ts';
import type { Endpoint } from '../protocol/model.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import { isSuccess } from '../protocol/results.ts';
import { Settings } from '../protocol/settings.ts';
import type { Notice } from '../protocol/wire.ts';
import type { Case } from './case.ts';
import { callsIn, resultIn, stepsIn, tokensIn } from './conduct.ts';
import { eventsOf, type Playing, playTurns, playUnit } from './play.ts';
import { forgetChat, holdRun, roundKey, roundsOf, roundsWanted, runsIn } from './runs.ts';
import { openStage } from './stage.ts';

/** For a model whose profile leaves sampling to the server, which might change it between two runs. */
const SAMPLING = { temperature: 0.6, top_p: 0.95 };

/** `baseUrl` names a server that is not the chosen one, so that a resumed run finds it again. */
export async function createRun(
  host: Host,
  cases: Case[],
  { temperature, calls, attempts, baseUrl, ...options }: RunOptions & { baseUrl?: string },
  signal: AbortSignal,
): Promise<EvalRun> {
  const { limits, planning, review, ...settings } = host.settings();
  const effort = options.effort ?? settings.effort;
  // Settings may hold the rewording of a prompt that an earlier version had, which no model is sent.
  const prompts = Object.fromEntries(Object.entries(settings.prompts).filter(([name]) => Object.hasOwn(PROMPTS, name)));
  const faults = rewordingFaults(prompts);
  if (faults) throw new Problem(faults);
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
    limits: { ...limits, attempts: attempts ?? limits.attempts },
    prompts,
    wording: wordingOf(prompts),
    cases: cases.map((one) => {
      const { file: _, ...content } = one;
      return { ...CaseSummary.parse(one), blob: host.store.blobs.put(JSON.stringify(content)) };
    }),
  };
  runsIn(host.store).put(run.id, run);
  return run;
}

export function wordingOf(prompts: Record<string, string>): string {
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

/** What an eval takes from the user's own engine. */
export type Host = Pick<Services, 'store' | 'models' | 'settings' | 'publish'>;

/** `round` counts from 1. Undefined when `stop` ended it, which leaves nothing behind. */
async function playRound(
  host: Host,
  run: EvalRun,
  given: Case,
  round: number,
  stop: AbortSignal,
): Promise<Round | undefined> {
  const began = performance.now();
  const late = AbortSignal.timeout(Math.ceil(run.roundSeconds * 1000));
  const signal = AbortSignal.any([stop, late]);
  const { planning, review, effort, prompts } = run;
  const settings = Settings.parse({ planning, review, effort, prompts, limits: { ...run.limits, ...given.limits } });
  let onReply = (): void => {};
  function publish(notice: Notice): void {
    if (notice.notice === 'changed') return;
    host.publish(notice);
    if (notice.notice === 'chat' && notice.events.some(({ type }) => type === 'model.replied')) onReply();
  }
  const endpoint = async (waiting: AbortSignal): Promise<Endpoint> => ({
    ...(await host.models.endpoint(waiting)),
    model: run.model?.name,
    calls: run.model?.calls,
    context: run.model?.context,
    options: { ...run.model?.sampling, seed: run.seed + round - 1 },
  });

  const played: Round = { case: given.name, round, outcome: 'error', marks: [], steps: 0, tokens: 0, ms: 0 };
  try {
    const stage = await openStage(given, { ...host, models: { endpoint }, settings: () => settings, publish }, signal);
    try {
      const { engine, root } = stage;
      const title = `Eval: ${given.name}, round ${round}`;
      const chat = engine.chats.create({ folder: root, access: given.access }, { own: true, listed: false, title }).id;
      played.chat = chat;
      const halt = (): void => void engine.runner.halt(chat, INTERRUPTED);
      signal.addEventListener('abort', halt);
      const playing: Playing = { stage, chat, signal, watch: (listener) => (onReply = listener) };
      try {
        played.marks = await (given.level === 'unit' ? playUnit(given, playing) : playTurns(given, playing));
        played.outcome = played.marks.every(({ met }) => met) ? 'passed' : 'failed';
        if (given.level !== 'unit') {
          played.result = resultIn(eventsOf(playing));
          played.falseSuccess = isSuccess(played.result) && played.marks.some(({ effect, met }) => effect && !met);
        }
      } finally {
        signal.removeEventListener('abort', halt);
        const events = eventsOf(playing);
        played.steps = given.level === 'unit' ? 1 : stepsIn(callsIn(events, root));
        played.tokens = tokensIn(events);
        // Its folder is about to go, so the task must not offer to go on.
        if (engine.chats.get(chat).state.task) await engine.drop(chat).catch(() => undefined);
      }
    } finally {
      await stage.close();
    }
  } catch (error) {
    const detail = error instanceof Problem && error.detail ? `\n${error.detail}` : '';
    played.error = late.aborted ? `The round ran past its limit of ${run.roundSeconds} s.` : messageOf(error) + detail;
  }
  const abandoned = stop.aborted && played.outcome === 'error';
  if (played.chat && (abandoned || given.level === 'unit')) {
    forgetChat(host.store, played.chat);
    played.chat = undefined;
  }
  return abandoned ? undefined : { ...played, ms: Math.round(performance.now() - began) };
}
