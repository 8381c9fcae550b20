/** The questions that running commands and calls wait on. They last only as long as those, so none is stored. */
import { Problem } from '../protocol/problem.ts';

export type HeldQuestions<Question, Answer> = {
  /** Undefined means that `until` came first. A chat's questions are shown one at a time. */
  ask(chat: string, question: Question, until: AbortSignal): Promise<Answer | undefined>;
  answer(chat: string, id: number, answer: Answer): void;
  current(chat: string): (Question & { id: number }) | undefined;
};

export function openHeldQuestions<Question, Answer>(changed: (chat: string) => void): HeldQuestions<Question, Answer> {
  const open = new Map<number, { chat: string; shown: Question & { id: number }; settle(answer?: Answer): void }>();
  let asked = 0;
  return {
    ask: (chat, question, until) =>
      new Promise((resolve) => {
        if (until.aborted) return resolve(undefined);
        const id = ++asked;
        const withdraw = (): void => settle();
        function settle(answer?: Answer): void {
          until.removeEventListener('abort', withdraw);
          open.delete(id);
          resolve(answer);
          changed(chat);
        }
        until.addEventListener('abort', withdraw);
        open.set(id, { chat, shown: { ...question, id }, settle });
        changed(chat);
      }),
    answer(chat, id, answer) {
      const question = open.get(id);
      if (question?.chat !== chat) throw new Problem('That command no longer waits for an answer.');
      question.settle(answer);
    },
    current: (chat) => open.values().find((question) => question.chat === chat)?.shown,
  };
}
