import { create } from 'zustand';
import type { Decision } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import { clearComments, withComments } from '../../state/comments.ts';
import { focusComposer } from '../../state/drafts.ts';

export type PlanStep = { id: string; text: string };

/** The user's edits of waiting plans, by approval. They live here so that a typed "Continue" approves them too. */
export const usePlanEdits = create<Record<number, PlanStep[]>>(() => ({}));

export function filledSteps(steps: PlanStep[]): string[] {
  return steps.map(({ text }) => text.trim()).filter(Boolean);
}

/** Answers the waiting approval, together with the plan's edits and the comments on diff lines. */
export async function decide(chat: ChatView, decision: Decision): Promise<void> {
  if (!chat.waiting) return;
  const edits = usePlanEdits.getState()[chat.waiting.id];
  const steps = edits && filledSteps(edits);
  let whole = decision;
  if (decision.verdict === 'approve' && steps) whole = { ...decision, steps };
  if (decision.verdict === 'revise') {
    const edited = steps
      ? `\n\nI edited the plan to:\n${steps.map((step, index) => `${index + 1}. ${step}`).join('\n')}`
      : '';
    whole = { verdict: 'revise', feedback: withComments(chat.id, decision.feedback) + edited };
  }
  await call('task/decide', { chat: chat.id, approval: chat.waiting.id, decision: whole });
  if (decision.verdict === 'revise') clearComments(chat.id);
  focusComposer();
}
