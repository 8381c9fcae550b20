import { type ParseOptions, printParseErrorCode, visit } from 'jsonc-parser';
import { Problem } from '../protocol/problem.ts';

export type Fault = { line: number; what: string };

/** Where and why the text is not JSON, if it is not. `lenient` allows comments and a comma after the last item. */
export function jsonFault(text: string, lenient: boolean = false): Fault | undefined {
  const options: ParseOptions = { disallowComments: !lenient, allowTrailingComma: lenient };
  let fault: Fault | undefined;
  try {
    const onError = (code: number, offset: number): void => {
      const what = printParseErrorCode(code).replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
      const before = text.slice(0, Math.min(offset, text.trimEnd().length));
      fault = { line: before.split('\n').length, what: what.toLowerCase() };
      // The parser would go on, and what it finds later only follows from this.
      throw fault;
    };
    visit(text, { onError }, options);
  } catch {
    return fault ?? { line: 1, what: 'nested too deeply' };
  }
  return undefined;
}

export function requireJson(path: string, text: string): void {
  const fault = jsonFault(text);
  if (fault) throw new Problem(`${path}, line ${fault.line}: ${fault.what}. Correct the JSON there.`);
}
