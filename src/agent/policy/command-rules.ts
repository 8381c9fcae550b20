/** A rule that allows is read narrowly, and one that forbids or asks is read widely. */
import type { Rule } from '../../protocol/settings.ts';
import { allWords, readShellLine } from './shell-line.ts';

/** Words that run the command after them. */
const WRAPPERS = new Set([
  ...['sudo', 'doas', 'env', 'command', 'builtin', 'exec', 'nice', 'nohup', 'setsid', 'time', 'timeout', 'stdbuf'],
  ...['xargs', 'find', 'watch', 'npx', 'busybox', 'if', 'then', 'elif', 'else', 'while', 'until', 'do', '!', '{'],
]);
/** Programs that run the text they are given. */
const SHELLS = new Set(['sh', 'bash', 'zsh', 'dash', 'fish', 'eval', 'cmd', 'powershell', 'pwsh']);
/** Second words that say nothing yet of what will run. */
const LEADS_ON = new Set(['run', 'exec', 'x', 'dlx', '-m']);
const ASSIGNMENT = /^\w+=/;
const DEEPEST = 4;

/** Whether every command of the line starts with the words of an allowing rule. */
export function allowsLine(rules: Rule[], line: string): boolean {
  const { commands, plain } = readShellLine(line);
  const starts = rules.filter((rule) => rule.verdict === 'allow').map(wordsOf);
  const allowed = (words: string[]): boolean =>
    starts.some((start) => start.length > 0 && start.every((word, index) => word === words[index]));
  return plain && commands.length > 0 && commands.every(({ words }) => allowed(words));
}

/** Whether the rule's program runs anywhere in the line, with the rule's other words among its arguments, in order. */
export function appearsIn(rule: Rule, line: string, depth: number = 0): boolean {
  const [program, ...rest] = wordsOf(rule);
  if (program === undefined) return false;
  const wanted = programOf(program);
  return readShellLine(line).commands.some((command) => {
    const words = allWords(command);
    const [first = ''] = words;
    const wrapped = WRAPPERS.has(programOf(first)) || ASSIGNMENT.test(first);
    const programs = (wrapped ? words : [first]).map(programOf);
    const at = programs.indexOf(wanted);
    if (at >= 0 && holdsInOrder(words.slice(at + 1), rest)) return true;
    const scripted = depth < DEEPEST && programs.some((name) => SHELLS.has(name));
    return scripted && appearsIn(rule, words.slice(1).join('\n'), depth + 1);
  });
}

/** What "always allow" would add for a line: each command's program and subcommand. Nothing, if that is no bound. */
export function startsOf(line: string): string[] {
  const { commands, plain } = readShellLine(line);
  const open = ([first = '']: string[]): boolean =>
    WRAPPERS.has(programOf(first)) || SHELLS.has(programOf(first)) || ASSIGNMENT.test(first);
  if (!plain || commands.some(({ words }) => words[0] !== 'npx' && open(words))) return [];
  return [...new Set(commands.map(({ words }) => words.slice(0, lengthOfStart(words)).map(quoted).join(' ')))];
}

function lengthOfStart(words: string[]): number {
  const [, second = '', third = ''] = words;
  const length = LEADS_ON.has(second) ? 3 : 2;
  // After an option, as in `python -c …` or `git -C …`, the first words would cover anything.
  return (length === 3 ? third : second).startsWith('-') ? words.length : length;
}

function quoted(word: string): string {
  return /^[\p{L}\p{N}_./:=@+,-]+$/u.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

function wordsOf(rule: Rule): string[] {
  const commands = readShellLine(rule.match).commands.map(allWords);
  const words = commands.length === 1 ? (commands[0] ?? []) : [];
  // People write `npm test *` from habit; a rule covers any further arguments as it is.
  return words.length > 1 && rule.match.endsWith(' *') ? words.slice(0, -1) : words;
}

function programOf(word: string): string {
  return (word.split(/[\\/]/).at(-1) ?? '').toLowerCase().replace(/\.(exe|cmd|bat)$/, '');
}

function holdsInOrder(words: string[], wanted: string[]): boolean {
  return words.reduce((found, word) => (word === wanted[found] ? found + 1 : found), 0) === wanted.length;
}
