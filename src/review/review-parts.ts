/** Has a child chat review each part of a diff, and sums up their reports. Every kind of review goes through here. */
import { clip } from '../agent/clip.ts';
import { BYTES_PER_TOKEN, grown, windowOf } from '../agent/context.ts';
import { fillPrompt, numbered } from '../agent/prompts.ts';
import type { Child, Observed } from '../engine/run.ts';
import type { Finding } from '../protocol/checks.ts';
import type { Effort } from '../protocol/model.ts';
import type { ReviewOutcome } from '../protocol/review.ts';
import { leftOutLine } from '../view/findings.ts';
import { plural } from '../view/format.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import { citableIn, Report, reportSchema, reportTool, reviewRules, withoutRepeats } from './findings.ts';
import { fileText, type Part, partsOf } from './parts.ts';
import type { Selection } from './selection.ts';

/** `about` is what the reviewer is told before the diff, such as the request. */
export type Assignment = Selection & { about: string; effort: Effort; prompts: Record<string, string> };

type PartOutcome = Report & { paths: string[]; failure?: string };

/** Of the window. With the kept messages, a compacted review must still fit. */
const DIFF_SHARE = 0.3;
export const ABOUT_SHARE = 0.1;
const NAMES_SHARE = 0.02;
/** These grow with the window. */
const MOST_CALLS = 8;
const MOST_FINDINGS = 8;

const NO_REPORT = 'The reviewer gave no report that could be read.';
const TOO_SMALL = 'The model’s context is too small to hold a part of the diff. Give it a larger one.';
const NO_REAL_LINE = 'The reviewer reported problems only at lines that do not exist.';

/** `run.place` holds the reviewed version, and `run.runChild` works there. */
export async function reviewParts(run: Observed, assignment: Assignment): Promise<ReviewOutcome> {
  const { workspace, grant } = run.place;
  const { changes, leftOut, about, effort, prompts } = assignment;
  const window = windowOf(run.chat.state);
  // Masked before it is divided, since half a value would no longer be known.
  const { mask } = secretsOf(grant.folder).masks();
  const files = changes
    .map((change) => fileText(workspace.blobs, change))
    .map((file) => ({ ...file, lines: file.lines.length > 0 ? mask(file.lines.join('\n')).split('\n') : [] }));
  const parts = partsOf(files, Math.floor(window * DIFF_SHARE * BYTES_PER_TOKEN));
  const citable = citableIn(workspace, changes);
  const names = (list: string[]): string => clip(list.join(', '), window * NAMES_SHARE);

  async function reviewPart(part: Part, number: number): Promise<PartOutcome> {
    const { paths, diff } = part;
    const others = new Set(parts.flatMap((other) => (other === part ? [] : other.paths)));
    const rules = reviewRules(grant.folder, diff);
    const unshown = leftOut.length > 0 ? `\n\nAlso changed, and not shown: ${names(leftOut.map(leftOutLine))}` : '';
    const brief = [
      about,
      rules.length > 0 && fillPrompt(prompts, 'review-rules', { rules: numbered(rules) }),
      parts.length > 1 &&
        fillPrompt(prompts, 'review-part', { number, count: parts.length, files: names([...others]) }),
      fillPrompt(prompts, 'review-diff', { diff: diff + unshown }),
    ];
    let refused: Finding[] = [];
    const { report, failure } = await runOnce(run, {
      label: parts.length > 1 ? `Review, part ${number} of ${parts.length}` : 'Review',
      system: 'review-system',
      request: brief.filter(Boolean).join('\n\n'),
      effort,
      mayUse: ({ traits }) => traits?.intent === 'read' && !traits.needs,
      reportTool: reportTool(citable, (unplaced) => {
        refused = unplaced;
      }),
      report: {
        calls: grown(MOST_CALLS, window),
        prompt: fillPrompt(prompts, 'review-now'),
        schema: reportSchema(paths, grown(MOST_FINDINGS, window)),
      },
    });
    if (report) return { paths, ...Report.parse(report), failure };
    return { paths, findings: [], unplaced: refused, failure: failure ?? (refused[0] ? NO_REAL_LINE : NO_REPORT) };
  }

  const outcomes: PartOutcome[] = [];
  for (const [at, part] of parts.entries()) outcomes.push(await reviewPart(part, at + 1));
  return summed(assignment, outcomes);
}

function summed({ changes, leftOut }: Selection, parts: PartOutcome[]): ReviewOutcome {
  const failed = parts.filter(({ failure }) => failure !== undefined);
  const unreadable = leftOut.filter(({ why }) => why === 'unreadable');
  const causes = [
    failed.length > 0 && parts.length > 1 && `${failed.length} of ${parts.length} parts failed.`,
    ...new Set(failed.map(({ failure }) => failure)),
    unreadable.length > 0 && `${plural(unreadable.length, 'file')} could not be read.`,
  ];
  return {
    findings: withoutRepeats(parts.flatMap(({ findings }) => findings)),
    failure: causes.filter(Boolean).join(' ') || undefined,
    files: changes.length,
    leftOut,
    unreviewed: [...new Set(failed.flatMap(({ paths }) => paths))],
    unplaced: withoutRepeats(parts.flatMap(({ unplaced }) => unplaced)),
  };
}

/** A task's review may be resumed. It then keeps the reports that it has, and goes on with the part that it was in. */
async function runOnce(run: Observed, child: Child): ReturnType<Observed['runChild']> {
  const { chat, services, place } = run;
  const { task } = chat.state;
  const { log } = services.store;
  const wasCut = (id: string): boolean => log.recorded(id, 'task.briefed').some(({ cut }) => cut !== undefined);
  if (task) {
    const request = secretsOf(place.grant.folder).masks().mask(child.request);
    const hadRequest = (id: string): boolean => log.recorded(id, 'task.started')[0]?.text === request;
    const report = log
      .lineOfTypes(chat.head, ['child.finished'])
      .filter((finished) => finished.id > task.request.id && hadRequest(finished.child) && !wasCut(finished.child))
      .flatMap((finished) => log.recorded(finished.child, 'tool.finished'))
      .findLast(({ result }) => result.report)?.result.report;
    if (report) return { report };
  }
  const outcome = await run.runChild(child);
  return outcome.report && outcome.child && wasCut(outcome.child) ? { ...outcome, failure: TOO_SMALL } : outcome;
}
