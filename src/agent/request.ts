/** What the words of a request tell about it. A miss costs nothing: the model is then left to its own judgement. */
import type { Task } from './state.ts';

/** `notes.md` or `src/App.tsx`, and not `Node.js`, `e.g.` or `2.4.1`. */
const FILE_NAME = /(?<![\w.-])(?![A-Z][a-z]+\.js\b)[\w-]{2,}\.[a-z][a-z\d]{0,4}\b(?![.(]\w|\()/;
/** Not "Can you…?" or "How about…?", which ask for work. */
const ASKS =
  /^(?:what|which|who|how|where|when|why|что|как|кто|где|когда|почему|сколько)(?! about| not| don)|什么|多少|谁|哪/i;
const ONE_QUESTION = /^(?!.*\. )[^?？!。\n]*[?？]$/;

export function namesFile({ request }: Task): boolean {
  return FILE_NAME.test(request.text);
}

export function isQuestion({ request, corrections }: Task): boolean {
  return corrections.length === 0 && ONE_QUESTION.test(request.text) && ASKS.test(request.text);
}

/** A question that has led to no change: all that it can still need is its answer. */
export function needsOnlyAnswer(task: Task): boolean {
  return isQuestion(task) && task.changes.length === 0;
}
