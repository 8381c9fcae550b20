/** Follows a task to its end, for the terminal and for evals. */
import type { Approval, Decision } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import type { Engine } from './engine.ts';

/** Undefined leaves the question waiting. */
export type Answerer = (approval: Approval) => Promise<Decision | undefined> | Decision | undefined;

/** Resolves once the task has ended, has paused, or waits on a question that got no answer. */
export async function followTask(engine: Engine, chat: string, answer: Answerer): Promise<ChatView> {
  for (;;) {
    const view = await engine.settled(chat);
    const decision = view.waiting && (await answer(view.waiting.approval));
    if (!view.waiting || !decision) return view;
    await engine.decide(chat, view.waiting.id, decision);
  }
}

/** What `--yes` answers. It accepts no checks, opens no sandbox, and leaves what only a person can say. */
export function unattendedAnswer(approval: Approval): Decision | undefined {
  if (approval.kind === 'question' || (approval.kind === 'call' && approval.personal)) return undefined;
  return { verdict: approval.kind === 'sensors' || approval.kind === 'access' ? 'reject' : 'approve' };
}
