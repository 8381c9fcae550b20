/** What can be told of a line's git commands before it runs. */
import { isAbsolute, join } from 'node:path';
import { readShellLine } from '../../agent/policy/shell-line.ts';
import { Problem } from '../../protocol/problem.ts';
import { askGit } from '../../workspace/git.ts';
import { type GitCommand, needOfPerson, readGitCommand, signs } from './command.ts';

/** Words after which the next is a command. */
const LEADING = /^(\w+=.*|if|then|elif|else|while|until|do|time|!|\{)$/s;
export const WRAPPERS = ['xargs', 'env', 'timeout', 'nice'];

/** `commands` are the words of each command of a line. */
function gitCommandsIn(commands: string[][]): GitCommand[] {
  return commands.flatMap((words) => {
    const start = words.findIndex((word) => !LEADING.test(word));
    const at = WRAPPERS.includes(words[start] ?? '') ? words.indexOf('git', start) : start;
    return words[at] === 'git' ? readGitCommand(words.slice(at + 1)) : [];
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
export async function gitRouteOf(line: string, cwd: string, discard: boolean = false): Promise<string | undefined> {
  for (const command of gitCommandsIn(commandsOf(line))) {
    const need =
      needOfPerson(command) ?? ((await signs(command, (key) => isSettingOn(cwd, key))) ? SIGNING : undefined);
    if (need && discard) throw new Problem(`Not run. ${NOT_YET}`);
    if (need) return outsideBecause(`git ${command.name}`, need);
  }
  return undefined;
}

/** The folders in which a line may run git, as it spells them. */
export function foldersNamedIn(line: string): string[] {
  const folders: string[] = [];
  let here = '.';
  for (const words of commandsOf(line)) {
    if (['cd', 'pushd'].includes(words[0] ?? '') && words[1]) {
      here = isAbsolute(words[1]) ? words[1] : join(here, words[1]);
      // A `cd` in brackets does not last.
      folders.push(here, words[1]);
    }
    for (const command of gitCommandsIn([words]))
      folders.push(command.folders.reduce((from, to) => (isAbsolute(to) ? to : join(from, to)), here));
  }
  return [...new Set(folders)];
}

/** The text of a here-document is no command, and its quotes need not pair. */
function commandsOf(line: string): string[][] {
  const bare = line.replace(/<<-?\s*(['"]?)(\w+)\1(.*)\n(?:[\s\S]*?\n)??\t*\2(?=\n|\)|$)/g, '$3');
  return readShellLine(bare).commands.map(({ words }) => words);
}
