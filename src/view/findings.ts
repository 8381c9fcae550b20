import type { PlacedFinding } from '../protocol/chats.ts';
import type { Finding } from '../protocol/checks.ts';
import type { ChatEvent } from '../protocol/events.ts';
import { type FileChange, linesIn } from '../protocol/files.ts';
import type { LeftOut, ReviewOutcome, ReviewScope } from '../protocol/review.ts';
import type { FindingView } from '../protocol/timeline.ts';
import { visibleLine } from '../protocol/visible.ts';
import { isOwnWork } from './changes.ts';
import { plural } from './format.ts';

type Gap = { heading: string; lines: string[] };

/** The events that `findingsOf` reads. */
export const FINDING_EVENTS = [
  'task.started',
  'files.changed',
  'approval.requested',
  'approval.decided',
  'review.started',
  'review.finished',
  'review.dismissed',
  'review.reopened',
  'review.sent',
] as const;

export const keyOf = ({ path, line, text }: Finding): string => `${path}\0${line}\0${text}`;

/** Every finding of a chat, oldest first, and what has become of it. */
export function findingsOf(events: ChatEvent[]): PlacedFinding[] {
  const all = new Map<string, PlacedFinding>();
  /** By path, the change that a review would read: the one under review, or the net of the last task that made one. */
  const changes = new Map<string, FileChange>();
  let changedInTask = new Set<string>();
  let asked: Finding[] = [];

  function mark(findings: Finding[], state: FindingView['state']): void {
    for (const finding of findings) {
      const known = all.get(keyOf(finding));
      if (known) Object.assign(known, { state }, state === 'sent' && { fileChanged: false });
    }
  }

  for (const event of events) {
    if (event.type === 'task.started') changedInTask = new Set();
    if (event.type === 'review.started') for (const change of event.changes) changes.set(change.path, change);
    if (event.type === 'review.finished') {
      // A line's number drifts as the file is edited, so the same words on the same file replace an earlier review's.
      for (const [key, { path, text }] of all)
        if (event.findings.some((again) => again.path === path && again.text === text)) all.delete(key);
      for (const finding of event.findings) {
        const version = versionCited(finding, changes.get(finding.path));
        all.set(keyOf(finding), { ...finding, state: 'open', fileChanged: false, version });
      }
    }
    if (event.type === 'review.sent') mark(event.findings, 'sent');
    if (event.type === 'review.reopened') mark(event.findings, 'open');
    if (event.type === 'review.dismissed') mark(event.findings ?? [...all.values()].filter(isOpen), 'dismissed');
    if (event.type === 'approval.requested') asked = event.approval.kind === 'findings' ? event.approval.findings : [];
    if (event.type === 'approval.decided') {
      const { decision } = event;
      // Which findings the user's own words were about is not known, so those stay open.
      if (decision.verdict === 'revise') mark(decision.findings ?? [], 'sent');
      else mark(asked, 'dismissed');
    }
    if (event.type === 'files.changed' && isOwnWork(event)) {
      for (const change of event.changes) {
        const first = (changedInTask.has(change.path) && changes.get(change.path)) || change;
        changes.set(change.path, { ...change, before: first.before });
        changedInTask.add(change.path);
      }
      const paths = new Set(event.changes.map(({ path }) => path));
      for (const finding of all.values()) finding.fileChanged ||= paths.has(finding.path);
    }
  }
  return [...all.values()];
}

export function isOpen({ state }: FindingView): boolean {
  return state === 'open';
}

function versionCited({ removed }: Finding, change: FileChange | undefined): string | undefined {
  return (removed ? change?.before : change?.after)?.hash;
}

/** Whether the diff of `change` shows the very line that a finding cites. */
export function sitsOn(finding: PlacedFinding, change: FileChange): boolean {
  const { path, version } = finding;
  const isSame = path === change.path && version !== undefined && version === versionCited(finding, change);
  return isSame && change.added + change.removed > 0;
}

/** How a review ended, in a few words. One that is not complete, or that read nothing, never says that all is well. */
export function verdictOf({ findings, failure, files, leftOut }: ReviewOutcome): string {
  const found = plural(findings.length, 'problem');
  if (failure) return `The review did not finish${findings.length > 0 ? `, and found ${found} so far` : ''}`;
  if (files === 0)
    return `Nothing was reviewed, as ${leftOut?.length ? 'every changed file is left out' : 'no file differs'}`;
  return `The reviewer found ${findings.length > 0 ? found : 'nothing wrong'}`;
}

export const leftOutLine = ({ path, why }: LeftOut): string => `${visibleLine(path)} (${why})`;

/** All that a review's findings do not cover, under headings. */
export function gapsOf({ unreviewed = [], unplaced = [], leftOut = [] }: ReviewOutcome): Gap[] {
  const gaps = [
    { heading: `${plural(unreviewed.length, 'file')} not fully reviewed`, lines: unreviewed.map(visibleLine) },
    {
      heading: `${plural(unplaced.length, 'remark')} set aside for citing no real line`,
      lines: unplaced.map(({ path, line, text }) => `${visibleLine(path)}:${line}: ${text}`),
    },
    { heading: `${plural(leftOut.length, 'file')} left out`, lines: leftOut.map(leftOutLine) },
  ];
  return gaps.filter(({ lines }) => lines.length > 0);
}

export function gapsText(outcome: ReviewOutcome): string {
  return gapsOf(outcome)
    .map(({ heading, lines }) => [`${heading}:`, ...lines].join('\n  '))
    .join('\n');
}

export function scopeLine({ subject, changes }: ReviewScope): string {
  const { added, removed } = linesIn(changes);
  return `Review of ${subject}: ${plural(changes.length, 'file')}, +${added} −${removed}`;
}
