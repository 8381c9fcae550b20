import { messageOf, Problem } from '../protocol/problem.ts';

export type Fault = { line: number; what: string };

/** Where and why the text is not JSON, if it is not. */
export function jsonFault(text: string): Fault | undefined {
  const complaint = (end: number): string | undefined => {
    try {
      JSON.parse(text.slice(0, end));
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  };
  const message = complaint(text.length);
  if (message === undefined) return undefined;
  let position = Number(/at position (\d+)/.exec(message)?.[1] ?? text.trimEnd().length);
  if (message.startsWith('Unexpected token')) {
    // V8 gives no position with this message: find the shortest start of the text that draws it.
    for (let low = 0; low < position; ) {
      const middle = (low + position) >> 1;
      if (complaint(middle + 1)?.startsWith('Unexpected token')) position = middle;
      else low = middle + 1;
    }
  }
  const what = message.replace(/( in JSON)? at position.*|, (\.\.\.)?".*/s, '');
  return { line: text.slice(0, position).split('\n').length, what };
}

export function requireJson(path: string, text: string): void {
  const fault = jsonFault(text);
  if (fault) throw new Problem(`${path}, line ${fault.line}: ${fault.what}. Correct the JSON there.`);
}
