/** A task's events as lines for a person. */
import { gist } from '../agent/clip.ts';
import { numbered } from '../agent/prompts.ts';
import { type Approval, findingLines } from '../protocol/approvals.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import type { FileChange } from '../protocol/files.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { Call } from '../protocol/tools.ts';
import { unifiedDiff } from '../workspace/journal.ts';

export function progressLine(event: ChatEvent, steps: { text: string }[]): string | undefined {
  switch (event.type) {
    case 'step.started':
      return `Step ${event.index + 1} of ${steps.length}: ${steps[event.index]?.text}`;
    case 'tool.finished':
      return event.result.failed
        ? `  ✗ ${callLine(event.call)}: ${gist(event.result.text, 160)}`
        : `  ✓ ${callLine(event.call)}`;
    case 'model.replied':
      return event.reply.repairs.map(({ note }) => `  repaired: ${note}`).join('\n') || undefined;
    case 'model.failed':
      return `  ✗ ${event.failure.message}`;
    case 'check.ran':
      return event.run.level === 'edit' && event.run.status === 'passed' ? undefined : `  ${checkLine(event.run)}`;
    case 'hook.ran':
      return event.run.status === 'passed'
        ? undefined
        : `  ${event.run.event} hook ${event.run.status}: ${gist(event.run.output, 200)}`;
    case 'review.finished':
      return event.failure && `The review gave no findings: ${event.failure}`;
    case 'context.compacted':
      return '  folded earlier messages to make room';
    case 'files.changed':
      return event.uncovered?.map(({ path, why }) => `  rewind will not cover ${path}: ${why}`).join('\n') || undefined;
    case 'notice.raised':
      return event.text;
    default:
      return undefined;
  }
}

function callLine({ name, args }: Call): string {
  const subject = args.pattern ?? args.path ?? args.command ?? args.message ?? args.what ?? '';
  return `${name} ${gist(String(subject), 100)}`.trim();
}

function checkLine({ sensor, status, path }: CheckRun): string {
  return `${sensor}${path ? ` on ${path}` : ''}: ${status === 'inherited' ? 'fails as it did before' : status}`;
}

export function fileLine({ path, before, after, added, removed }: FileChange): string {
  return `${before ? (after ? 'changed' : 'deleted') : 'created'} ${path} (+${added} −${removed})`;
}

/** The model's last words with their start, where the output limit cut them and it went on in another reply. */
export function withCutStart(words: string, line: ChatEvent[]): string {
  const replies = line
    .flatMap((event) => (event.type === 'model.replied' ? event.reply : event.type === 'task.started' ? null : []))
    .slice(0, -1);
  const cut = replies.slice(replies.findLastIndex((reply) => reply?.fault !== 'cut-off') + 1);
  // A model may also start over.
  return [...cut.flatMap((reply) => (reply?.text && !words.startsWith(reply.text) ? reply.text : [])), words].join(
    '\n',
  );
}

export function answerText({ outcome, answer, files, commits, checks }: EventOf<'task.finished'>): string {
  const facts = [
    ...files.map(fileLine),
    ...commits.map(({ id, subject }) => `committed ${id.slice(0, 7)} ${subject}`),
    ...checks.filter(({ level, status }) => level !== 'edit' || status === 'failed').map(checkLine),
  ];
  return [outcome === 'done' ? answer : 'The task was ended.', facts.join('\n')].filter(Boolean).join('\n\n');
}

/** All that a person needs to see before deciding. `stepChanges` are the net changes of the step in hand. */
export function approvalText(approval: Approval, blobs: Blobs, stepChanges: FileChange[]): string {
  const diffs = (changes: FileChange[]): string[] => changes.map((change) => unifiedDiff(blobs, change));
  switch (approval.kind) {
    case 'plan':
      return `Plan:\n${numbered(approval.steps)}`;
    case 'step':
      return [
        ...diffs(stepChanges),
        `Step ${approval.index + 1} is ${approval.failing ? 'failing its checks' : 'ready'}: ${approval.summary}`,
      ].join('\n');
    case 'sensors':
      return `Junior found these checks:\n${approval.sensors.map(({ name, level, command }) => `  ${name} (${level}): ${command}`).join('\n')}`;
    case 'findings':
      return `The reviewer found:\n${findingLines(approval.findings)}`;
    case 'call': {
      const { intent, call, why } = approval;
      if (intent.kind === 'change') return [...diffs(intent.changes), intent.warning, why].filter(Boolean).join('\n');
      if (intent.kind === 'command')
        return `$ ${intent.command}\n${intent.sandboxed ? 'In' : 'OUTSIDE'} the sandbox. ${why}`;
      return `${call.name} ${JSON.stringify(intent.kind === 'commit' ? intent : call.args, null, 2)}\n${why}`;
    }
  }
}
