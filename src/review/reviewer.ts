/** The review of a task's own work, which comes before its answer. */

import { clip } from '../agent/clip.ts';
import { windowOf } from '../agent/context.ts';
import { fillPrompt, numbered } from '../agent/prompts.ts';
import { type Work, workOf } from '../checks/work.ts';
import { notice } from '../engine/recording.ts';
import type { Feature, Observed, Verdict } from '../engine/run.ts';
import { findingLines } from '../protocol/approvals.ts';
import type { Effort } from '../protocol/model.ts';
import { isFailing } from '../protocol/results.ts';
import type { ReviewOutcome } from '../protocol/review.ts';
import { FINDING_EVENTS, findingsOf, isOpen } from '../view/findings.ts';
import { netChanges } from '../workspace/journal.ts';
import { ABOUT_SHARE, reviewParts } from './review-parts.ts';
import { journalFiles, selectFiles } from './selection.ts';

export const reviewFeature: Feature = {
  observer: () => ({
    briefing: async (run) => tellOfFindings(run),
    async reviewing(run) {
      const { request, steps, corrections, changes, commits, goal } = run.chat.working.task;
      if (!run.services.settings().review || changes.length + commits.length === 0) return undefined;
      const isJudged = isFailing(goal?.after) || (goal?.after?.status === 'passed' && isFailing(goal.before));
      // A very small model's findings on work that the tests have judged are noise.
      if (run.chat.state.model.narrow && isJudged) return undefined;
      const work = await workOf(run);
      const asked = [request.text, numbered(steps.map(({ text }) => text)), ...corrections].join('\n\n');
      if (netChanges(run.place.workspace.blobs, work.written).length > 0)
        return reviewWork(run, asked, request.effort, work);
      if (commits.length > 0)
        notice(run, 'There was no review: the task made commits, but wrote no change of its own.');
      return undefined;
    },
  }),
};

export async function reviewWork(run: Observed, request: string, effort: Effort, work: Work): Promise<ReviewOutcome> {
  const { workspace } = run.place;
  const { state } = run.chat;
  const { prompts } = state.setup;
  const files = journalFiles(workspace.blobs, netChanges(workspace.blobs, work.written));
  const about = [
    fillPrompt(prompts, 'review-request', { request: clip(request, windowOf(state) * ABOUT_SHARE) }),
    ...(work.away.length > 0 ? [fillPrompt(prompts, 'review-away')] : []),
  ];
  const selection = await selectFiles(workspace, files, run.signal);
  return reviewParts(run, { ...selection, about: about.join('\n\n'), effort, prompts });
}

/** A follow-up may be about the open findings, so the model gets them unless it has them all. A fix names its own. */
function tellOfFindings({ chat, services }: Observed): Verdict | undefined {
  const { log } = services.store;
  const { messages, setup, task } = chat.working;
  const reviews = log.lineOfTypes(chat.head, ['review.finished', 'review.sent']);
  if (reviews.length === 0 || reviews.some(({ id }) => id > task.request.id)) return undefined;
  const open = findingsOf(log.lineOfTypes(chat.head, [...FINDING_EVENTS])).filter(isOpen);
  if (open.every((finding) => messages.some(({ text }) => text.includes(finding.text)))) return undefined;
  return { do: 'go-on', text: fillPrompt(setup.prompts, 'findings-open', { findings: findingLines(open) }) };
}
