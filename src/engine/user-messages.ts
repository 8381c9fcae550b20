/** What the user's actions add to a chat. Each function only appends; the runner then drives the task. */

import { MESSAGE_SHARE, windowOf } from '../agent/context.ts';
import { type Decision, decisionFromText, wordsOfUser } from '../protocol/approvals.ts';
import { MESSAGE_LIMIT } from '../protocol/chats.ts';
import type { Attachment, EventBody } from '../protocol/events.ts';
import { IMAGES_PER_MESSAGE, type Image, imagesOf, withImages } from '../protocol/images.ts';
import type { Effort } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { ApprovalMode } from '../protocol/settings.ts';
import { countOf, estimateTokens } from '../protocol/sizes.ts';
import type { Call } from '../protocol/tools.ts';
import type { Chat } from './chats.ts';
import { accessOf } from './halt.ts';
import type { Services } from './services.ts';

/** What is left out comes from the settings. */
export type UserMessage = {
  text: string;
  attachments?: Attachment[];
  planning?: boolean;
  /** For a follow-up that Junior words itself: it has no plan, and leaves the user's switch as it was. */
  unplanned?: boolean;
  approvals?: ApprovalMode;
  effort?: Effort;
  /** The commands that must pass for the task to be done. */
  until?: string[];
  /** What the user typed, where `text` is what that command stands for. */
  command?: string;
  /** Folds the conversation into notes, and does no more. */
  compact?: boolean;
  /** Makes this call in place of asking the model. */
  call?: Call;
};

const OPENING_CHARS = 200;

export function checkSize({ text, attachments = [] }: UserMessage): void {
  if (text.trim() === '' && attachments.length === 0) throw new Problem('The message is empty.');
  if (imagesOf(attachments).length > IMAGES_PER_MESSAGE)
    throw new Problem(`A message can have ${IMAGES_PER_MESSAGE} images at most.`);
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
  const { now: access } = accessOf(services.store, chat.state);
  const last = message.unplanned ? chat.state.finished.at(-1)?.request : undefined;
  const planFirst = message.planning ?? last?.planFirst ?? settings.planning;
  return {
    type: 'task.started',
    text: message.text,
    attachments: message.attachments ?? [],
    // With nothing that could be changed, there is nothing to plan.
    planning: planFirst && !message.unplanned && chat.state.grant !== null && access !== 'read',
    planFirst,
    approvals: message.approvals ?? settings.approvals,
    effort: message.effort ?? settings.effort,
    until: message.until,
    command: message.command,
    compact: message.compact,
    call: message.call,
  };
}

/** A message to a task that has not ended: an answer to its question, or else a correction. */
export function interjection(chat: Chat, { text, attachments = [] }: UserMessage): EventBody[] {
  const { waiting, pause } = chat.state.task ?? {};
  const whole = [text, ...attachments.map((attachment) => `${attachment.name}:\n${attachment.text}`)]
    .filter(Boolean)
    .join('\n\n');
  const images = imagesOf(attachments);
  const decision = decisionFromText(whole, waiting?.approval);
  const resumed: EventBody[] = pause ? [{ type: 'task.resumed' }] : [];
  const queued: EventBody = { type: 'message.queued', text: whole, ...withImages(images) };
  // A word in a message never approves a call, nor opens the sandbox.
  const refusal = decided(chat, { verdict: 'revise', feedback: whole }, images);
  switch (waiting?.approval.kind) {
    case undefined:
      return pause && decision.verdict === 'approve' ? resumed : [queued, ...resumed];
    case 'call':
      return [...resumed, ...refusal];
    case 'access':
      return [...resumed, { type: 'access.decided', targets: waiting.approval.targets, scope: 'refused' }, ...refusal];
    case 'question':
    case 'plan':
    case 'step':
    case 'sensors':
    case 'findings':
      return [...resumed, ...decided(chat, decision, images)];
  }
}

/**
 * Words that come with images, or are too long for a decision, leave their start in it. They follow as a message, which
 * is cut to fit as it is delivered.
 */
export function decided(chat: Chat, decision: Decision, images: Image[] = []): EventBody[] {
  const text = wordsOfUser(decision);
  if (decision.verdict === 'approve' || (images.length === 0 && fits(chat, text)))
    return [{ type: 'approval.decided', decision }];
  const words = decision.verdict === 'revise' ? { feedback: openingOf(text) } : { reason: openingOf(text) };
  return [
    { type: 'message.queued', text: text.trim(), ...withImages(images) },
    { type: 'approval.decided', decision: { ...decision, ...words } },
  ];
}

/** The request that messages make which came too late for the last task. If very long, they are its attachment. */
export function lateRequest(chat: Chat): { text: string; attachments: Attachment[] } {
  const { queued } = chat.state;
  const text = queued.map((message) => message.text).join('\n\n');
  const pictures = queued.flatMap(({ images = [] }) => images.map((image) => ({ name: 'Image', text: '', image })));
  return fits(chat, text)
    ? { text, attachments: pictures }
    : { text: openingOf(text), attachments: [{ name: 'Message', text }, ...pictures] };
}

function fits({ state }: Chat, text: string): boolean {
  return estimateTokens(text) <= windowOf(state) * MESSAGE_SHARE;
}

function openingOf(text: string): string {
  const [opening = ''] = text.trim().slice(0, OPENING_CHARS).split('\n');
  return opening.trim().replace(/\p{Surrogate}$/u, '');
}
