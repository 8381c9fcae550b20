/** The reviews that the user asks for. They run in a chat that has no task, and always end in `review.finished`. */
import { clip, gist } from '../agent/clip.ts';
import { windowOf } from '../agent/context.ts';
import { fillPrompt } from '../agent/prompts.ts';
import { usablePrompts } from '../agent/rewording.ts';
import { sortWork } from '../checks/work.ts';
import { runChild } from '../engine/children.ts';
import type { Engine } from '../engine/engine.ts';
import { pauseFor } from '../engine/halt.ts';
import { chooseModel } from '../engine/model-choice.ts';
import { noticeOnce } from '../engine/recording.ts';
import type { Grant } from '../protocol/files.ts';
import type { Effort } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { ReviewOutcome } from '../protocol/review.ts';
import { netChanges } from '../workspace/journal.ts';
import { inReviewedVersion, type PlacedRun } from './checkout.ts';
import type { GitChange } from './git-change.ts';
import { ABOUT_SHARE, reviewParts } from './review-parts.ts';
import { reviewWork } from './reviewer.ts';
import { selectFiles } from './selection.ts';

const TITLE_CHARS = 80;

export const nothingIn = ({ subject }: GitChange): string => `There is nothing to review in ${subject}.`;

/** An `own` grant is not a stored one. */
export function openReviewChat({ chats }: Engine, grant: Grant, { subject }: GitChange, own?: boolean): string {
  return chats.create(grant, { own, title: gist(`Review of ${subject}`, TITLE_CHARS) }).id;
}

/** Reviews a change in git, in a new chat. */
export function reviewChange(engine: Engine, id: string, change: GitChange, effort: Effort): Promise<ReviewOutcome> {
  const { target, subject, commit, branch, files, messages } = change;
  return recorded(engine, id, (opened) =>
    inReviewedVersion(opened, change, async (run) => {
      const selection = await selectFiles(run.place.workspace, files, run.signal);
      run.chat.append({ type: 'review.started', target, subject, commit, branch, changes: selection.changes });
      if (selection.changes.length > 0) await chooseModel(run, effort);
      const { state } = run.chat;
      const commits = clip(messages.join('\n\n'), windowOf(state) * ABOUT_SHARE);
      const prompts = usablePrompts(run.services.settings().prompts);
      const about = commits && fillPrompt(prompts, 'review-commits', { commits });
      return reviewParts(outlastingHalts(engine, run), { ...selection, about, effort, prompts });
    }),
  );
}

/** Reviews the last task that changed files, in a chat that is at rest. */
export async function reviewAgain(engine: Engine, id: string): Promise<void> {
  const { store } = engine.services;
  const { status, grant } = engine.chats.view(id);
  if (status !== 'idle') throw new Problem('Finish or drop the task first: a review reads what it ends with.');
  const events = store.lineOf(id);
  const finished = events.filter((event) => event.type === 'task.finished').findLast(({ files }) => files.length > 0);
  const started = events
    .filter((event) => event.type === 'task.started')
    .findLast(({ id }) => id < (finished?.id ?? 0));
  if (!grant || !finished || !started)
    throw new Problem('No task in this chat changed a file, so there is nothing to review.');
  const own = events.filter(({ id }) => id > started.id && id < finished.id);
  const work = await sortWork(own, grant.folder, store.blobs);
  if (netChanges(store.blobs, work.written).length === 0)
    throw new Problem('The last task wrote no change of its own, so there is nothing to review.');
  await recorded(engine, id, async (run) => {
    await chooseModel(run, started.effort);
    return reviewWork(outlastingHalts(engine, run), started.text, started.effort, work);
  });
}

/** Shows the chat as running, and puts the outcome on record, even of a review that could not begin. */
async function recorded(
  engine: Engine,
  id: string,
  review: (run: PlacedRun) => Promise<ReviewOutcome>,
): Promise<ReviewOutcome> {
  const { chats, runner } = engine;
  // A chat that is in other hands is refused here, with nothing recorded.
  chats.hold(id)();
  const hide = chats.showReviewing(id);
  try {
    const outcome = await runner
      .exclusively(id, ({ place, ...run }) => {
        if (!place) throw new Problem('This chat has no folder, so there is nothing to review.');
        return review({ ...run, place });
      })
      .catch((error: unknown): ReviewOutcome => ({ findings: [], failure: causeOf(engine, error) }));
    runner.advance(id, (chat) => chat.append({ type: 'review.finished', ...outcome }));
    return outcome;
  } finally {
    hide();
  }
}

/** With no task to pause, a Stop or a lost server fails the parts that are left, and keeps what was found before. */
function outlastingHalts(engine: Engine, run: PlacedRun): PlacedRun {
  let failure: string | undefined;
  return {
    ...run,
    async runChild(child) {
      try {
        run.signal.throwIfAborted();
        if (failure === undefined) return await runChild(run, child).finally(() => passNoticesOn(run));
      } catch (error) {
        failure ??= causeOf(engine, run.signal.aborted ? run.signal.reason : error);
      }
      return { failure };
    },
  };
}

/** Such as that hooks were skipped, or that the server dropped a part of the prompt. No task is there to say so. */
function passNoticesOn(run: PlacedRun): void {
  const { log } = run.services.store;
  const child = log.lineOfTypes(run.chat.head, ['child.started']).at(-1)?.child;
  for (const { text } of log.recorded(child ?? '', 'notice.raised')) noticeOnce(run, text);
}

function causeOf({ services }: Engine, error: unknown): string {
  const { reason, message } = pauseFor(error, services.store);
  if (reason === 'stopped') return 'You stopped the review.';
  return reason === 'interrupted' ? 'Junior closed during the review.' : message;
}
