import { type ReactNode, useState } from 'react';
import { create } from 'zustand';
import type { Decision } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, ErrorNote, Form, MODIFIER, plural, submitOnEnter, TextArea } from '../../kit/index.ts';
import { clearComments, useComments, withComments } from '../../state/comments.ts';
import { focusComposer } from '../../state/drafts.ts';

export type Answer = (decision: Decision) => void;

type QuestionProps = {
  chat: ChatView;
  title: string;
  aside?: ReactNode;
  /** The main button, which the keyboard shortcut presses. */
  primary: { label: string; decision?: Decision; disabled?: boolean };
  /** Offers "Ask for changes". */
  revisable?: boolean;
  reject?: { label: string; title?: string };
  actions?(answer: Answer): ReactNode;
  /** Where the answer goes, if not to the waiting approval. */
  send?(decision: Decision): Promise<void>;
  children?: ReactNode;
};

type FrameProps = Pick<QuestionProps, 'title' | 'aside' | 'children'> & { foot: ReactNode };

export function DockFrame({ title, aside, children, foot }: FrameProps): ReactNode {
  return (
    <section className="dock" aria-label={title}>
      <div className="dock-head row">
        <h2 className="grow">{title}</h2>
        {aside}
      </div>
      {children && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        <div className="dock-body stack" tabIndex={0}>
          {children}
        </div>
      )}
      <div className="dock-foot stack">{foot}</div>
    </section>
  );
}

/** An approval, with its buttons. */
export function Question({
  chat,
  title,
  aside,
  primary,
  revisable,
  reject,
  actions,
  send = (decision) => decide(chat, decision),
  children,
}: QuestionProps): ReactNode {
  const { run, busy, error } = useAction();
  const [feedback, setFeedback] = useState<string>();
  const comments = useComments(chat.id).length;
  const answer: Answer = (decision) => void (busy || run(() => send(decision)));
  const sendable = feedback !== undefined && (feedback.trim() !== '' || comments > 0);
  const foot = (
    <>
      <ErrorNote error={error} />
      {feedback === undefined ? (
        <div className="row wrap">
          <Button
            variant="primary"
            data-dock-primary={primary.label}
            disabled={primary.disabled}
            onClick={() => answer(primary.decision ?? { verdict: 'approve' })}
          >
            {primary.label} <kbd aria-hidden>{MODIFIER} ↵</kbd>
          </Button>
          {revisable && (
            <Button onClick={() => setFeedback('')}>Ask for changes{comments > 0 && ` (${comments})`}</Button>
          )}
          {reject && (
            <Button variant="ghost" title={reject.title} onClick={() => answer({ verdict: 'reject' })}>
              {reject.label}
            </Button>
          )}
          {actions?.(answer)}
        </div>
      ) : (
        <Form className="stack" onSubmit={() => sendable && answer({ verdict: 'revise', feedback })}>
          <TextArea
            autoFocus
            aria-label="What should change"
            placeholder="What should change?"
            value={feedback}
            onChange={setFeedback}
            onKeyDown={submitOnEnter}
          />
          <div className="row wrap">
            <Button type="submit" variant="primary" disabled={!sendable}>
              Send changes
            </Button>
            <Button variant="ghost" onClick={() => setFeedback(undefined)}>
              Cancel
            </Button>
            {comments > 0 && <span className="small muted">With {plural(comments, 'line comment')}</span>}
          </div>
        </Form>
      )}
    </>
  );
  return (
    <DockFrame title={title} aside={aside} foot={foot}>
      {children}
    </DockFrame>
  );
}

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
