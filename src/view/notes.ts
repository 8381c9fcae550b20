import { accessWords, findingLines } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import { goalText } from '../protocol/results.ts';
import type { Note } from '../protocol/timeline.ts';
import { visibleLine } from '../protocol/visible.ts';
import { gapsText, scopeLine, verdictOf } from './findings.ts';
import { formatCount, plural } from './format.ts';

const NUDGES: Record<EventOf<'model.nudged'>['why'], string> = {
  fault: 'The reply was unusable, so the model was asked again',
  ahead: 'The reply ran ahead of its results, and was cut there',
  loop: 'The model was repeating itself, and was told so',
  report: 'The model was asked for its report',
  checks: 'Failing checks went back to the model',
  hook: 'A hook sent the model back to work',
  reminder: 'The model was given a reminder',
  rewind: 'The model was told of the rewind',
  answer: 'The model was asked for its final answer',
};

/** A tool's and a command's changes show on the call's own row, and a rewind's on its. */
const CHANGERS: Record<EventOf<'files.changed'>['by'], ((files: string) => string) | null> = {
  tool: null,
  command: null,
  rewind: null,
  check: (files) => `A check changed ${files}`,
  hook: (files) => `A hook changed ${files}`,
  job: (files) => `A background job changed ${files}`,
  switch: (files) => `Switching branch changed ${files}`,
  applied: (files) => `Applied to your folder: ${files}`,
  user: (files) => `Changed outside Junior, and not part of this task: ${files}`,
  unknown: (files) => `Changed by you or by this task, and not counted as its work: ${files}`,
};

const SCOPES = { once: 'once', task: 'for this task', always: 'always' };

const HOOK_TONES = { passed: undefined, blocked: 'warn', failed: 'bad' } as const;

function note(about: Note['about'], text: string, detail?: string, tone?: Note['tone']): Note {
  return { about, text, detail, tone };
}

function changesNote({ by, back, found, changes, uncovered = [] }: EventOf<'files.changed'>): Note | null {
  if (found) return null;
  if (back) {
    const paths = changes
      .filter(({ before, after }) => before?.hash !== after?.hash)
      .map(({ path }) => visibleLine(path));
    if (by !== 'applied' || paths.length === 0) return null;
    return note('files', `Took ${plural(paths.length, 'file')} back in your folder`, paths.join('\n'));
  }
  const who = changes.length > 0 && CHANGERS[by]?.(plural(changes.length, 'file'));
  const limit = uncovered.length > 0 && `Rewind cannot undo ${plural(uncovered.length, 'file')}`;
  if (!who && !limit) return null;
  const paths = [
    ...(who ? changes.map(({ path }) => path) : []),
    ...uncovered.map(({ path, why }) => `${path}: ${why}`),
  ];
  const tone = limit || by === 'unknown' ? 'warn' : undefined;
  return note('files', [who, limit].filter(Boolean).join('. '), paths.map(visibleLine).join('\n'), tone);
}

/** The note that an event leaves, in the window and in the terminal. */
export function noteOf(event: ChatEvent): Note | null {
  switch (event.type) {
    case 'chat.opened': {
      const { grant, parent } = event;
      if (!grant || parent === null) return null;
      return note('folder', `Now working in ${grant.access === 'sandbox' ? 'a private copy of ' : ''}${grant.folder}`);
    }
    case 'task.paused':
      return note('pause', event.pause.reason === 'stopped' ? 'Stopped' : 'Paused', event.pause.message);
    case 'model.replied': {
      const repairs = event.reply.repairs.map((repair) => repair.note).join('\n');
      return repairs ? note('repair', 'Repaired the model’s call', repairs) : null;
    }
    case 'model.failed':
      return note(
        'model',
        'The model call failed',
        [event.failure.message, event.failure.detail].join('\n').trim(),
        'warn',
      );
    case 'model.nudged':
      return event.why === 'answer' ? null : note('nudge', NUDGES[event.why], event.text);
    case 'context.compacted':
      return note('context', `Compacted ${formatCount(event.before)} tokens of context to make room`, event.text);
    case 'command.released':
      return note('notice', 'You let one command out of the sandbox', event.command, 'warn');
    case 'access.decided': {
      const { scope, targets } = event;
      if (scope === 'refused') return note('notice', `You did not let commands ${accessWords(targets)}`);
      return note('notice', `You let commands ${accessWords(targets)}, ${SCOPES[scope]}`);
    }
    case 'files.changed':
      return changesNote(event);
    case 'write.refused': {
      const text = `Refused a write into ${plural(event.paths.length, 'file')} too large to keep a copy of`;
      return note('files', text, event.paths.map(visibleLine).join('\n'), 'warn');
    }
    case 'guide.loaded':
      return note('guide', `Loaded ${event.guide.path} (${formatCount(event.guide.tokens)} tokens)`);
    case 'hook.ran': {
      const { event: moment, status, command, output } = event.run;
      return note('hook', `${moment} hook ${status}`, `$ ${command}\n${output}`.trim(), HOOK_TONES[status]);
    }
    case 'review.started':
      return note('review', scopeLine(event));
    case 'review.finished': {
      const { findings, failure, skipped, leftOut } = event;
      if (skipped) return null;
      const rest = leftOut?.length && event.files ? `, with ${plural(leftOut.length, 'file')} left out` : '';
      const detail = [failure, findingLines(findings), gapsText(event)].filter(Boolean).join('\n\n');
      return note('review', verdictOf(event) + rest, detail, failure ? 'warn' : undefined);
    }
    case 'review.dismissed':
      if (!event.findings) return note('review', "You dismissed the review's findings.");
      return note('review', `You dismissed ${plural(event.findings.length, 'finding')}`, findingLines(event.findings));
    case 'review.reopened':
      return note('review', `You reopened ${plural(event.findings.length, 'finding')}`, findingLines(event.findings));
    case 'task.reopened':
      return note('pause', 'You reopened this task');
    case 'message.delivered':
      return event.cut
        ? note('context', 'Your message is too long for the model’s context, so it was given this part', event.cut.text)
        : null;
    case 'notice.raised':
      return note('notice', event.text, undefined, 'warn');
    case 'goal.set': {
      const commands = goalText(event.goal);
      return note('goal', commands ? `Done when this passes: ${commands}` : 'The task has no goal now');
    }
    case 'chat.inherited':
    case 'goal.ran':
    case 'attempts.started':
    case 'attempt.ended':
    case 'attempts.ended':
    case 'attempt.taken':
    case 'model.stopped':
    case 'review.sent':
    case 'refs.moved':
    case 'chat.configured':
    case 'chat.rewound':
    case 'task.started':
    case 'task.briefed':
    case 'task.resumed':
    case 'task.checked':
    case 'task.finished':
    case 'request.edited':
    case 'message.queued':
    case 'model.chosen':
    case 'model.requested':
    case 'model.consulted':
    case 'approval.requested':
    case 'approval.decided':
    case 'step.started':
    case 'step.ended':
    case 'tool.started':
    case 'tool.finished':
    case 'child.started':
    case 'child.finished':
    case 'check.ran':
      return null;
  }
}
