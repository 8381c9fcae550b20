import { findingLines } from '../protocol/approvals.ts';
import type { ChatEvent, EventOf } from '../protocol/events.ts';
import type { Note } from '../protocol/timeline.ts';
import { formatCount, plural } from './format.ts';

const NUDGES: Record<EventOf<'model.nudged'>['why'], string> = {
  fault: 'The reply was unusable, so the model was asked again',
  loop: 'The model was repeating itself, and was told so',
  report: 'The model was asked for its report',
  checks: 'Failing checks went back to the model',
  hook: 'A hook sent the model back to work',
  reminder: 'The model was given a reminder',
  rewind: 'The model was told of the rewind',
  answer: 'The model was asked for its final answer',
};

const CHANGERS: Partial<Record<EventOf<'files.changed'>['by'], string>> = {
  check: 'A check changed',
  hook: 'A hook changed',
  applied: 'Applied to your folder:',
};

/** The note that an event leaves, in the window and in the terminal. */
export function noteOf(event: ChatEvent): Note | undefined {
  switch (event.type) {
    case 'chat.opened':
      return event.grant && event.parent !== null
        ? {
            about: 'folder',
            text: `Now working in ${event.grant.access === 'sandbox' ? 'a private copy of ' : ''}${event.grant.folder}`,
          }
        : undefined;
    case 'task.paused':
      return {
        about: 'pause',
        text: event.pause.reason === 'stopped' ? 'Stopped' : 'Paused',
        detail: event.pause.message,
      };
    case 'model.replied': {
      const { repairs } = event.reply;
      return repairs.length > 0
        ? { about: 'repair', text: 'Repaired the model’s call', detail: repairs.map(({ note }) => note).join('\n') }
        : undefined;
    }
    case 'model.failed':
      return {
        about: 'model',
        tone: 'warn',
        text: 'The model call failed',
        detail: [event.failure.message, event.failure.detail].join('\n').trim(),
      };
    case 'model.nudged':
      return event.why === 'answer' ? undefined : { about: 'nudge', text: NUDGES[event.why], detail: event.text };
    case 'context.compacted':
      return {
        about: 'context',
        text: `Compacted ${formatCount(event.before)} tokens of context to make room`,
        detail: event.text,
      };
    case 'command.released':
      return { about: 'notice', tone: 'warn', text: 'You let one command out of the sandbox', detail: event.command };
    case 'files.changed': {
      if (event.uncovered?.length) {
        const text = `Rewind cannot undo ${plural(event.uncovered.length, 'file')}`;
        const detail = event.uncovered.map(({ path, why }) => `${path}: ${why}`).join('\n');
        return { about: 'files', tone: 'warn', text, detail };
      }
      const changer = CHANGERS[event.by];
      if (!changer || event.changes.length === 0) return undefined;
      return {
        about: 'files',
        text: `${changer} ${plural(event.changes.length, 'file')}`,
        detail: event.changes.map(({ path }) => path).join('\n'),
      };
    }
    case 'guide.loaded':
      return { about: 'guide', text: `Loaded ${event.guide.path} (${formatCount(event.guide.tokens)} tokens)` };
    case 'hook.ran': {
      const { run } = event;
      const tone = ({ passed: undefined, blocked: 'warn', failed: 'bad' } as const)[run.status];
      return {
        about: 'hook',
        tone,
        text: `${run.event} hook ${run.status}`,
        detail: `$ ${run.command}\n${run.output}`.trim(),
      };
    }
    case 'review.finished': {
      const { findings, failure } = event;
      if (failure) return { about: 'review', tone: 'warn', text: 'The review did not finish', detail: failure };
      if (event.skipped) return undefined;
      return {
        about: 'review',
        text: `The reviewer found ${findings.length > 0 ? plural(findings.length, 'problem') : 'nothing wrong'}`,
        detail: findingLines(findings),
      };
    }
    case 'review.dismissed':
      return { about: 'review', text: 'You dismissed the reviewer’s findings' };
    case 'notice.raised':
      return { about: 'notice', tone: 'warn', text: event.text };
    case 'chat.configured':
    case 'chat.rewound':
    case 'task.started':
    case 'task.briefed':
    case 'task.resumed':
    case 'task.checked':
    case 'task.finished':
    case 'request.edited':
    case 'message.queued':
    case 'message.delivered':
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
      return undefined;
  }
}
