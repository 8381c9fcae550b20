/** Reads a shell line just far enough to match rules against it. What it cannot be sure of, it calls not plain. */
export type ShellLine = {
  /** The words of each simple command, unquoted. Substituted commands are among them. */
  commands: string[][];
  /** The words say all that will happen: nothing is substituted, expanded, grouped or redirected to a file. */
  plain: boolean;
};

const HARMLESS_REDIRECT = /(?:\d?>&\d|(?:\d|&)?>>? ?\/dev\/null|< ?\/dev\/null)(?=$|[ \t\n;&|])/y;
const DEEPEST = 8;

export function readShellLine(line: string, depth: number = 0): ShellLine {
  const commands: string[][] = [];
  let plain = true;
  let words: string[] = [];
  let word: string | undefined;
  const append = (text: string): void => {
    word = (word ?? '') + text;
  };
  const endWord = (): void => {
    if (word !== undefined) words.push(word);
    word = undefined;
  };
  const endCommand = (): void => {
    endWord();
    if (words.length > 0) commands.push(words);
    words = [];
  };

  for (let at = 0; at < line.length; at++) {
    const char = line.charAt(at);
    HARMLESS_REDIRECT.lastIndex = at;
    if (word === undefined && HARMLESS_REDIRECT.test(line)) {
      at = HARMLESS_REDIRECT.lastIndex - 1;
    } else if (char === '\\') {
      if (line.charAt(++at) !== '\n') append(line.charAt(at));
    } else if (char === "'" || char === '"') {
      const end = closingQuote(line, at);
      const text = line.slice(at + 1, end);
      const inner = char === '"' ? text.search(/[$`]/) : -1;
      if (inner >= 0 || end === line.length) plain = false;
      if (inner >= 0 && depth < DEEPEST) {
        for (const command of readShellLine(text.slice(inner), depth + 1).commands) commands.push(command);
      }
      append(char === '"' ? text.replace(/\\(["\\])/g, '$1') : text);
      at = end;
    } else if (char === '#' && word === undefined) {
      const end = line.indexOf('\n', at);
      at = end < 0 ? line.length : end - 1;
    } else if (' \t'.includes(char)) {
      endWord();
    } else if (';&|\n'.includes(char)) {
      endCommand();
    } else if ('()`'.includes(char)) {
      plain = false;
      endCommand();
    } else if ('<>$'.includes(char)) {
      plain = false;
      endWord();
    } else {
      append(char);
    }
  }
  endCommand();
  return { commands, plain };
}

function closingQuote(line: string, opening: number): number {
  const quote = line[opening];
  for (let at = opening + 1; at < line.length; at++) {
    if (line[at] === quote) return at;
    if (quote === '"' && line[at] === '\\') at++;
  }
  return line.length;
}
