/**
 * The one reader of shell lines, for rules, the test guard and the trust of hooks. What it cannot be sure of, it calls
 * not plain. It is no bash grammar: its callers are synchronous, and must also get words from cmd.exe's lines, from
 * broken ones and from programs in other languages.
 */
export type ShellLine = {
  /** Substituted commands are among them. */
  commands: ShellCommand[];
  /** The words say all that will happen: nothing is substituted, expanded, grouped or redirected to a file. */
  plain: boolean;
};

/** Unquoted. `written` are the files that its output is sent to. */
export type ShellCommand = { words: string[]; written: string[] };

export const allWords = ({ words, written }: ShellCommand): string[] => [...words, ...written];

const HARMLESS_REDIRECT = /(?:\d?>&\d|(?:\d|&)?>>? ?\/dev\/null|< ?\/dev\/null)(?=$|[ \t\n;&|])/y;
const DEEPEST = 8;
const MOST_LINES = 1_000;

export function readShellLine(line: string, depth: number = 0): ShellLine {
  const commands: ShellCommand[] = [];
  let plain = true;
  let command: ShellCommand = { words: [], written: [] };
  let next: keyof ShellCommand = 'words';
  let word: string | undefined;
  const append = (text: string): void => {
    word = (word ?? '') + text;
  };
  const endWord = (): void => {
    if (word === undefined) return;
    command[next].push(word);
    [word, next] = [undefined, 'words'];
  };
  const endCommand = (): void => {
    endWord();
    if (allWords(command).length > 0) commands.push(command);
    [command, next] = [{ words: [], written: [] }, 'words'];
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
        for (const found of readShellLine(text.slice(inner), depth + 1).commands) commands.push(found);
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
      if (char === '>') next = 'written';
    } else {
      append(char);
    }
  }
  endCommand();
  return { commands, plain };
}

/**
 * Every command that a line might run, erring towards too many. Each word is read as a line too, for `sh -c '…'` and
 * `python -c "exec(open('…'))"`. Each line is also read as other languages would, where `\` parts folders, and `#`, `=>`
 * and `->` neither hide nor write what follows.
 */
export function possibleCommands(line: string): ShellCommand[] {
  const found: ShellCommand[] = [];
  const lines = new Set([line]);
  for (const text of lines) {
    if (lines.size < MOST_LINES) lines.add(text.replace(/\\(?=[\w.])/g, '/').replace(/#|[=-]>/g, ' '));
    for (const command of readShellLine(text).commands) {
      found.push(command);
      for (const word of command.words) if (lines.size < MOST_LINES && /[\s"'();]/.test(word)) lines.add(word);
    }
  }
  return found;
}

function closingQuote(line: string, opening: number): number {
  const quote = line[opening];
  for (let at = opening + 1; at < line.length; at++) {
    if (line[at] === quote) return at;
    if (quote === '"' && line[at] === '\\') at++;
  }
  return line.length;
}
