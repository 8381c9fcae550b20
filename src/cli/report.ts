/** A task's events as lines for a person. */
import { gist } from '../agent/clip.ts';
import { numbered } from '../agent/prompts.ts';
import { type AccessQuestion, type Approval, accessWords, findingLines, openingOf } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf, Pause } from '../protocol/events.ts';
import type { FileChange } from '../protocol/files.ts';
import { guardOf } from '../protocol/guards.ts';
import { goalLine, groundsOf, isSuccess, RESULT_NAMES } from '../protocol/results.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { Note } from '../protocol/timeline.ts';
import type { Call, ToolSpec } from '../protocol/tools.ts';
import { visibleLine } from '../protocol/visible.ts';
import { attemptLine } from '../view/attempts.ts';
import { describeCall } from '../view/calls.ts';
import { checkLine, resultLines } from '../view/checks.ts';
import { gapsText, scopeLine, verdictOf } from '../view/findings.ts';
import { noteOf } from '../view/notes.ts';
import { unifiedDiff } from '../workspace/journal.ts';

/** Of the notes, the terminal prints the warnings and these. */
const PRINTED_NOTES: Note['about'][] = ['repair', 'context', 'goal'];

export function progressLine(event: ChatEvent, steps: { text: string }[], tools: ToolSpec[]): string | undefined {
  if (event.type === 'step.started') return `Step ${event.index + 1} of ${steps.length}: ${steps[event.index]?.text}`;
  if (event.type === 'child.started') return `${event.label}…`;
  if (event.type === 'attempts.started') return 'The step starts again, in separate attempts.';
  if (event.type === 'attempt.ended') return `  ${attemptLine(event.attempt)}`;
  if (event.type === 'goal.ran') return `  ${goalLine(event.run)}`;
  if (event.type === 'review.started') return scopeLine(event);
  if (event.type === 'review.finished') {
    // The findings follow, as a question.
    const lines = [event.failure && `${verdictOf(event)}: ${event.failure}`, gapsText(event)].filter(Boolean);
    return lines.length > 0 ? lines.join('\n').replace(/^/gm, '  ') : undefined;
  }
  if (event.type === 'check.ran')
    return event.run.level === 'edit' && event.run.status === 'passed' ? undefined : `  ${checkLine(event.run)}`;
  if (event.type === 'tool.finished') {
    const { asked, done, subject } = describeCall(event.call, tools);
    const line = (verb: string): string => `${verb} ${gist(subject, 100)}`.trim();
    const { failed, text, finish, blocked = [], hindrances = [] } = event.result;
    if (finish) return undefined;
    const outcome = failed ? `✗ ${line(asked)}: ${gist(text, 160)}` : `✓ ${line(done)}`;
    const flags = blocked.map(openingOf).map(({ on, match }) => `--allow-${on} ${match}`);
    const advice = flags.length > 0 ? [`To allow it from the start: ${flags.join(' ')}`] : [];
    return `  ${[outcome, ...hindrances, ...advice].join('\n    ')}`;
  }
  if (event.type === 'notice.raised' && event.terminal) return `  ${event.text} ${event.terminal}`;
  const note = noteOf(event);
  if (!note || !(note.tone || PRINTED_NOTES.includes(note.about))) return undefined;
  return note.detail && note.about !== 'context' ? `  ${note.text}: ${gist(note.detail, 400)}` : `  ${note.text}`;
}

export function fileLine({ path, before, after, added, removed }: FileChange): string {
  return `${before ? (after ? 'changed' : 'deleted') : 'created'} ${visibleLine(path)} (+${added} −${removed})`;
}

/** What the log says that a task did. */
export function factsText({ files, commits, checks }: EventOf<'task.finished'>): string {
  const committed = commits.map(({ id, subject }) => `committed ${id.slice(0, 7)} ${subject}`);
  return [...files.map(fileLine), ...committed, ...resultLines(checks)].join('\n');
}

export function resultText(finished: EventOf<'task.finished'>): string {
  const { result } = finished;
  return result ? `${RESULT_NAMES[result]}. ${groundsOf(finished)}` : '';
}

/** The answer to a question stands alone, since that is all that a pipe should get. */
export function answerText(finished: EventOf<'task.finished'>): string {
  const measured = finished.result === 'answered' ? '' : resultText(finished);
  const [first, last] = isSuccess(finished.result) ? ['', measured] : [measured, ''];
  const said = finished.outcome === 'done' ? finished.answer : 'The task was ended.';
  return [first, said, [factsText(finished), last].filter(Boolean).join('\n')].filter(Boolean).join('\n\n');
}

export function pauseText({ reason, message, terminal }: Pause): string {
  return [reason === 'blocked' && `${RESULT_NAMES.blocked}.`, message, terminal].filter(Boolean).join(' ');
}

/** All that a person needs to see before deciding. `stepChanges` are the net changes of the step in hand. */
export function approvalText(approval: Approval, blobs: Blobs, stepChanges: FileChange[]): string {
  const diffs = (changes: FileChange[]): string[] => changes.map((change) => unifiedDiff(blobs, change));
  switch (approval.kind) {
    case 'plan':
      return [
        `Plan:\n${numbered(approval.steps)}`,
        ...(approval.goal ?? []).map((command) => `Done when: ${visibleLine(command)}`),
      ].join('\n');
    case 'step':
      return [
        ...diffs(stepChanges),
        `Step ${approval.index + 1} is ${approval.failing ? 'failing its checks' : 'ready'}${approval.summary ? `: ${approval.summary}` : '.'}`,
      ].join('\n');
    case 'question':
      return `${approval.question}\n${numbered(approval.options)}`.trim();
    case 'access':
      return `${accessText(approval)} It has ended, and can be run again.`;
    case 'sensors':
      return `Junior found these checks:\n${approval.sensors.map(({ name, level, command }) => `  ${name} (${level}): ${command}`).join('\n')}`;
    case 'findings':
      return `The reviewer found:\n${findingLines(approval.findings)}`;
    case 'call':
      return [...effectLines(approval, diffs), approval.why].filter(Boolean).join('\n');
  }
}

export function accessText({ command, targets }: AccessQuestion): string {
  if (targets.length === 0)
    return `$ ${command}\nThere is no sandbox here, so this hook would run with all your rights. "Always" lasts for this task.`;
  return `$ ${command}\nThe sandbox does not let this command ${accessWords(targets)}.`;
}

function spelled({ name, args }: Call): string {
  return `${name} ${JSON.stringify(args, null, 2)}`;
}

function effectLines(
  { call, intent }: Extract<Approval, { kind: 'call' }>,
  diffs: (changes: FileChange[]) => string[],
): string[] {
  switch (intent.kind) {
    case 'change':
      return [
        ...diffs(intent.changes),
        // The diff of a secret file shows no content, and the person must still see what the model would write.
        intent.changes.some(({ path }) => guardOf(path) === 'secret') ? spelled(call) : '',
        intent.warning ?? '',
      ];
    case 'command':
      return [
        `$ ${intent.command}`,
        `${intent.sandboxed ? 'In' : 'OUTSIDE'} the sandbox${intent.cwd ? `, in ${visibleLine(intent.cwd)}` : ''}.`,
      ];
    case 'commit':
      return [`${call.name} ${JSON.stringify(intent, null, 2)}`];
    case 'read':
    case 'outside':
    case 'job':
    case 'plan':
    case 'question':
    case 'explore':
    case 'finish':
    case 'remember':
      return [spelled(call)];
  }
}
