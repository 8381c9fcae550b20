/** The questions that stand above the editor. The latest is on top, and takes the keys. */
import { matchesKey } from '@earendil-works/pi-tui';
import { decisionFromText } from '../../protocol/approvals.ts';
import { type Option, optionLines, optionTyped, type Typist } from '../person.ts';
import type { Screen } from './screen.ts';
import { painted, withDiffColours } from './styles.ts';

/**
 * `words` says what becomes of text that is no option: it is the `answer`, or a `message` to the task, or it stays in
 * the editor. Esc closes any question but one that takes messages, which is the task's own.
 */
export type Question<Value> = {
  title: string;
  options: Option<Value>[];
  hint: string;
  words?: 'answer' | 'message';
  withdrawn?: AbortSignal;
};
type Answer<Value> = { value: Value } | { text: string } | undefined;
type Open = Question<unknown> & { marked?: number; settle(answer: Answer<unknown>): void };

export type Questions = Typist & {
  ask<Value>(question: Question<Value>): Promise<Answer<Value>>;
  lines(): string[];
  /** Each says whether the question took it. */
  takeKey(key: string): boolean;
  takeText(text: string): boolean;
};

export function openQuestions(screen: Screen): Questions {
  const open: Open[] = [];

  function ask<Value>(question: Question<Value>): Promise<Answer<Value>> {
    return new Promise((resolve) => {
      if (question.withdrawn?.aborted) return resolve(undefined);
      const own: Open = {
        ...question,
        settle(answer) {
          if (open.includes(own)) open.splice(open.indexOf(own), 1);
          screen.redraw();
          resolve(answer as Answer<Value>);
        },
      };
      question.withdrawn?.addEventListener('abort', () => own.settle(undefined));
      open.push(own);
      screen.redraw();
    });
  }

  return {
    ask,
    tell: (text) => screen.print(painted(text)),
    async choose({ title, detail, options, withdrawn }) {
      if (detail) screen.print(withDiffColours(detail));
      const answer = await ask({ title, options, withdrawn, hint: 'Choose, then Enter. Esc cancels.' });
      return answer && 'value' in answer ? answer.value : undefined;
    },
    async type(title, withdrawn) {
      const answer = await ask({
        title,
        options: [],
        withdrawn,
        words: 'answer',
        hint: 'Type it, then Enter. Esc cancels.',
      });
      return answer && 'text' in answer ? answer.text : undefined;
    },
    lines() {
      const top = open.at(-1);
      if (!top) return [];
      const options = optionLines(top.options).map((line, at) =>
        at === top.marked ? painted(`> ${line}`, 'accent') : painted(`  ${line}`),
      );
      return [painted(top.title, 'bold'), ...options, painted(top.hint, 'faint')];
    },
    takeKey(key) {
      const top = open.at(-1);
      if (!top) return false;
      const isEmpty = screen.editor.getText() === '';
      // Ctrl+C first clears what is typed, here as anywhere.
      if (top.words !== 'message' && (matchesKey(key, 'escape') || (isEmpty && matchesKey(key, 'ctrl+c')))) {
        top.settle(undefined);
        return true;
      }
      const { length } = top.options;
      const step = Number(matchesKey(key, 'down')) - Number(matchesKey(key, 'up'));
      if (step === 0 || length === 0 || !isEmpty) return false;
      top.marked = ((top.marked ?? Math.min(0, -step)) + step + length) % length;
      screen.redraw();
      return true;
    },
    takeText(text) {
      const top = open.at(-1);
      if (!top) return false;
      const word = decisionFromText(text).verdict === 'approve' ? 'y' : text.replace(/^no$/i, 'n');
      // Nothing is marked at first, so an Enter that was typed ahead answers nothing.
      const option =
        text === ''
          ? top.options[top.marked ?? -1]
          : (optionTyped(top.options, text) ?? optionTyped(top.options, word));
      // Beside lettered options, a letter or two is a slip, and no instruction.
      const isSlip = /^\w{0,2}$/.test(text) && top.options.some(({ key }) => key);
      if (option) {
        screen.print(painted(`${top.title} ${option.label}`, 'faint'));
        top.settle({ value: option.value });
      } else if (top.words === 'answer') top.settle({ text });
      else if (top.words === 'message' && !isSlip) return false;
      else screen.editor.setText(text);
      return true;
    },
  };
}
