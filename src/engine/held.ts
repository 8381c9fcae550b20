/** The questions that running commands wait on. They last only as long as the command, so none is stored. */
import type { AccessQuestion, AccessScope } from '../protocol/approvals.ts';
import type { ChatView } from '../protocol/chats.ts';
import { Problem } from '../protocol/problem.ts';

export type HeldQuestions = {
  /** Null is a refusal, and undefined means that `until` came first. */
  ask(chat: string, question: AccessQuestion, until: AbortSignal): Promise<AccessScope | null | undefined>;
  answer(chat: string, id: number, scope: AccessScope | null): void;
  current(chat: string): ChatView['held'];
};

export function openHeldQuestions(changed: (chat: string) => void): HeldQuestions {
  const open = new Map<string, { shown: NonNullable<ChatView['held']>; settle(scope?: AccessScope | null): void }>();
  let asked = 0;
  return {
    ask: (chat, question, until) =>
      new Promise((resolve) => {
        if (until.aborted) return resolve(undefined);
        const withdraw = (): void => settle();
        function settle(scope?: AccessScope | null): void {
          until.removeEventListener('abort', withdraw);
          open.delete(chat);
          resolve(scope);
          changed(chat);
        }
        until.addEventListener('abort', withdraw);
        open.set(chat, { shown: { ...question, id: ++asked }, settle });
        changed(chat);
      }),
    answer(chat, id, scope) {
      const question = open.get(chat);
      if (question?.shown.id !== id) throw new Problem('That command no longer waits for an answer.');
      question.settle(scope);
    },
    current: (chat) => open.get(chat)?.shown,
  };
}
