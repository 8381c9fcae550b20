/** What the user's actions add to a chat. Each function only appends; the runner then drives the task. */
import { decisionFromText } from '../protocol/approvals.ts';
import { MESSAGE_LIMIT } from '../protocol/chats.ts';
import type { Attachment, EventBody } from '../protocol/events.ts';
import type { Effort } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { ApprovalMode } from '../protocol/settings.ts';
import { countOf } from '../protocol/sizes.ts';
import type { Call } from '../protocol/tools.ts';
import type { Chat } from './chats.ts';
import type { Services } from './services.ts';

/** What is left out comes from the settings. */
export type UserMessage = {
  text: string;
  attachments?: Attachment[];
  planning?: boolean;
  approvals?: ApprovalMode;
  effort?: Effort;
  /** Makes this call in place of asking the model. */
  call?: Call;
};

export function checkSize({ text, attachments = [] }: UserMessage): void {
  const size = attachments.reduce((sum, attachment) => sum + attachment.text.length, text.length);
  if (size > MESSAGE_LIMIT) {
    const [has, limit] = [size, MESSAGE_LIMIT].map(countOf);
    throw new Problem(
      `This message has ${has} characters, and the limit is ${limit}. Put the text in a file and name the file.`,
    );
  }
}

export function taskFrom(services: Services, chat: Chat, message: UserMessage): EventBody {
  const settings = services.settings();
  const { grant } = chat.state;
  return {
    type: 'task.started',
    text: message.text,
    attachments: message.attachments ?? [],
    // With nothing that could be changed, there is nothing to plan.
    planning: (message.planning ?? settings.planning) && grant !== null && grant.access !== 'read',
    approvals: message.approvals ?? settings.approvals,
    effort: message.effort ?? settings.effort,
    call: message.call,
  };
}

/** A message to a task that has not ended: an answer to its question, or else a correction. */
export function interjection(chat: Chat, { text, attachments = [] }: UserMessage): EventBody[] {
  const { waiting, pause } = chat.state.task ?? {};
  const whole = [text, ...attachments.map((attachment) => `${attachment.name}:\n${attachment.text}`)].join('\n\n');
  const decision = decisionFromText(whole, waiting?.approval);
  const resumed: EventBody[] = pause ? [{ type: 'task.resumed' }] : [];
  const queued: EventBody = { type: 'message.queued', text: whole };
  // A word in a message never approves a call, nor opens the sandbox.
  const refusal: EventBody = { type: 'approval.decided', decision: { verdict: 'revise', feedback: whole } };
  switch (waiting?.approval.kind) {
    case undefined:
      return pause && decision.verdict === 'approve' ? resumed : [queued, ...resumed];
    case 'call':
      return [...resumed, refusal];
    case 'access':
      return [...resumed, { type: 'access.decided', targets: waiting.approval.targets, scope: 'refused' }, refusal];
    case 'question':
    case 'plan':
    case 'step':
    case 'sensors':
    case 'findings':
      return [...resumed, { type: 'approval.decided', decision }];
  }
}
