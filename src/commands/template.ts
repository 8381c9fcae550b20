/** Fills a command's text with its arguments. They stay text: nothing in them is read as a placeholder or by a shell. */
import { splitCommand } from '../protocol/outside-servers.ts';

/** `first` is the number of the first argument: 0 for Claude Code, 1 for OpenCode. `named` are the arguments' names. */
export type Template = { body: string; first: number; named: string[] };

/** A `shell` line gets its arguments from the variables in `values`. */
export type Part = { text: string } | { shell: string; written: string; values: string[] };

const SHELL_LINE = /(?<=^|[\s(])!`([^`\n]+)`/;
const PLACEHOLDER = /\$(?:ARGUMENTS\[(\d+)\]|(\d+)|([A-Za-z_]\w*))/g;

export const variableOf = (at: number): string => `JUNIOR_ARGUMENT_${at}`;

export function shellLinesIn({ body }: Template): string[] {
  return body.split(SHELL_LINE).filter((_, at) => at % 2 === 1);
}

/** The quote that is open at the end of a shell line's start. */
function quoteAfter(start: string): string {
  return start.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, '').match(/['"]/)?.[0] ?? '';
}

export function partsOf({ body, first, named }: Template, args: string): Part[] {
  const words = splitCommand(args);
  const highest = Math.max(...[...body.matchAll(PLACEHOLDER)].map(([, , number]) => Number(number ?? 0)));
  let isUsed = false;

  /** `whole` is how it stands in text. Undefined for what only looks like a placeholder, such as a price. */
  function meaning([, index, number, name = '']: (string | undefined)[]):
    | { whole: string; words: string[] }
    | undefined {
    if (name === 'ARGUMENTS') return { whole: args, words };
    const at = index ? Number(index) : number ? Number(number) - first : named.indexOf(name);
    if (at < 0 || (number && first === 0 && at >= words.length)) return undefined;
    const taken = words.slice(at, number && first === 1 && Number(number) === highest ? undefined : at + 1);
    return { whole: taken.join(' '), words: taken };
  }

  const parts = body.split(SHELL_LINE).map((piece, at): Part => {
    const values: string[] = [];
    const variable = (value: string): string => `\${${variableOf(values.push(value) - 1)}}`;
    const filled = piece.replace(PLACEHOLDER, (found: string, index, number, name, offset: number) => {
      const meant = meaning([found, index, number, name]);
      if (!meant) return found;
      isUsed = true;
      if (at % 2 === 0) return meant.whole;
      const quote = quoteAfter(piece.slice(0, offset));
      if (!quote) return meant.words.map((word) => `"${variable(word)}"`).join(' ');
      return quote === '"' ? variable(meant.whole) : `'"${variable(meant.whole)}"'`;
    });
    return at % 2 === 0 ? { text: filled } : { shell: filled, written: piece, values };
  });
  return isUsed || args === '' ? parts : [...parts, { text: `\n\n${args}` }];
}
