/** What can be told of a line's git commands before it runs. */
import { isAbsolute, join, resolve } from 'node:path';
import { readShellLine } from '../../agent/policy/shell-line.ts';
import { Problem } from '../../protocol/problem.ts';
import { askGit } from '../../workspace/git.ts';
import { type GitCommand, needOfPerson, readGitCommand, signs } from './command.ts';
import { beyondReach } from './reach.ts';

/** Words after which the next is a command. */
const LEADING = /^(\w+=.*|if|then|elif|else|while|until|do|time|!|\{)$/s;
export const WRAPPERS = ['xargs', 'env', 'timeout', 'nice'];

/** Each with the folder that it runs in, as the line spells that from its start. */
function gitCommandsIn(line: string): { command: GitCommand; folder: string }[] {
  const into = (from: string, to: string): string => (isAbsolute(to) ? to : join(from, to));
  let here = '.';
  return commandsOf(line).flatMap((words) => {
    const start = words.findIndex((word) => !LEADING.test(word));
    if (words[start] === 'cd' || words[start] === 'pushd') here = into(here, words[start + 1] ?? '.');
    const at = WRAPPERS.includes(words[start] ?? '') ? words.indexOf('git', start) : start;
    if (words[at] !== 'git') return [];
    const command = readGitCommand(words.slice(at + 1));
    return { command, folder: command.folders.reduce(into, here) };
  });
}

export const mentionsGit = (line: string): boolean => /\bgit\s/.test(line);

export const NOT_YET =
  'Git can only be read for now: nothing may change before a plan is approved, or with read access.';
export const SIGNING = 'signs with your key';
export const outsideBecause = (subject: string, need: string): string =>
  `${subject} ${need}, so this runs outside the sandbox with all your rights, as do git's hooks.`;

export const isSettingOn = async (cwd: string, key: string): Promise<boolean> =>
  (await askGit(['config', '--bool', key], { cwd }).catch(() => undefined)) === 'true';

/** Why a line has to run outside the sandbox, in words for the person who is asked. Undefined where it need not. */
export async function gitRouteOf(
  line: string,
  start: string,
  discard: boolean = false,
  root: string = start,
): Promise<string | undefined> {
  for (const { command, folder } of gitCommandsIn(line)) {
    const need = await needOf(command, resolve(start, folder), root);
    if (need && discard) throw new Problem(`Not run. ${NOT_YET}`);
    if (need) return outsideBecause(`git ${command.name}`, need);
  }
  return undefined;
}

export async function needOf(command: GitCommand, cwd: string, root: string): Promise<string | undefined> {
  if (await signs(command, (key) => isSettingOn(cwd, key))) return SIGNING;
  return needOfPerson(command) ?? beyondReach(command, cwd, root);
}

/** The folders in which a line may run git. A `cd` in brackets does not last, so each also counts from the start. */
export function foldersNamedIn(line: string): string[] {
  const entered = commandsOf(line).flatMap(([program, folder]) => (program === 'cd' && folder) || []);
  return [
    ...new Set([...entered, ...gitCommandsIn(line).flatMap(({ command, folder }) => [folder, ...command.folders])]),
  ];
}

/** The text of a here-document is no command, and its quotes need not pair. */
function commandsOf(line: string): string[][] {
  const bare = line.replace(/<<-?\s*(['"]?)(\w+)\1(.*)\n(?:[\s\S]*?\n)??\t*\2(?=\n|\)|$)/g, '$3');
  return readShellLine(bare).commands.map(({ words }) => words);
}
