import { INTERRUPTED } from '../engine/halt.ts';
import type { Services } from '../engine/services.ts';
import type { EvalRun, Round } from '../protocol/evals.ts';
import type { Endpoint } from '../protocol/model.ts';
import { messageOf, Problem } from '../protocol/problem.ts';
import { Settings } from '../protocol/settings.ts';
import type { Notice } from '../protocol/wire.ts';
import type { Case } from './case.ts';
import { attemptsIn, stepsIn, tokensIn } from './conduct.ts';
import { eventsOf, type Playing, playTurns, playUnit } from './play.ts';
import { forgetChat } from './runs.ts';
import { openStage } from './stage.ts';

/** What an eval takes from the user's own engine. */
export type Host = Pick<Services, 'store' | 'models' | 'settings' | 'publish'>;

/** `round` counts from 1. Undefined when `stop` ended it, which leaves nothing behind. */
export async function playRound(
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

  const result: Round = { case: given.name, round, outcome: 'error', marks: [], steps: 0, tokens: 0, ms: 0 };
  try {
    const stage = await openStage(given, { ...host, models: { endpoint }, settings: () => settings, publish }, signal);
    try {
      const { engine, root } = stage;
      const title = `Eval: ${given.name}, round ${round}`;
      const chat = engine.chats.create({ folder: root, access: given.access }, { own: true, listed: false, title }).id;
      result.chat = chat;
      const halt = (): void => void engine.runner.halt(chat, INTERRUPTED);
      signal.addEventListener('abort', halt);
      const playing: Playing = { stage, chat, signal, watch: (listener) => (onReply = listener) };
      try {
        result.marks = await (given.level === 'unit' ? playUnit(given, playing) : playTurns(given, playing));
        result.outcome = result.marks.every(({ met }) => met) ? 'passed' : 'failed';
      } finally {
        signal.removeEventListener('abort', halt);
        const events = eventsOf(playing);
        result.steps = given.level === 'unit' ? 1 : stepsIn(attemptsIn(events, root));
        result.tokens = tokensIn(events);
        // Its folder is about to go, so the task must not offer to go on.
        if (engine.chats.get(chat).state.task) await engine.drop(chat).catch(() => undefined);
      }
    } finally {
      await stage.close();
    }
  } catch (error) {
    const detail = error instanceof Problem && error.detail ? `\n${error.detail}` : '';
    result.error = late.aborted ? `The round ran past its limit of ${run.roundSeconds} s.` : messageOf(error) + detail;
  }
  const abandoned = stop.aborted && result.outcome === 'error';
  if (result.chat && (abandoned || given.level === 'unit')) {
    forgetChat(host.store, result.chat);
    result.chat = undefined;
  }
  return abandoned ? undefined : { ...result, ms: Math.round(performance.now() - began) };
}
