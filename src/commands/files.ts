/** Finds the commands on disk: the project's and the user's, Junior's own kind and those of other agents. */
import { dirname, join } from 'node:path';
import { gist } from '../agent/clip.ts';
import { readFrontMatter, skillFiles, skillName, withoutFrontMatter } from '../guides/files.ts';
import { type CommandInfo, commandIn } from '../protocol/commands.ts';
import { statOf } from '../system/files.ts';
import type { HomeFolders } from '../system/installation.ts';
import { type Found, namesIn, readProjectFile } from '../workspace/project-file.ts';
import type { Template } from './template.ts';

/** `skillFolder` is where a skill's own paths start. A file that was `refused` has no text. */
export type CommandFile = CommandInfo & Template & { source: string; skillFolder?: string; refused?: string };

const DESCRIPTION_CHARS = 120;
const DEEPEST = 3;

/** The folders that hold commands, each with the number that its first argument has. */
const IN_PROJECT = { '.junior/commands': 1, '.claude/commands': 0, '.opencode/commands': 1, '.opencode/command': 1 };
const IN_HOME = { '.claude/commands': 0, '.config/opencode/commands': 1, '.config/opencode/command': 1 };

function markdownIn(folder: string, depth = 1): string[] {
  return namesIn(folder).flatMap((name) => {
    if (/\.md$/i.test(name)) return name;
    const isOpen = depth < DEEPEST && statOf(join(folder, name))?.isDirectory();
    return isOpen ? markdownIn(join(folder, name), depth + 1).map((inner) => `${name}/${inner}`) : [];
  });
}

type Candidate = { source: string; found: Found | undefined; first: number; name?: string };

/** The user's own may be links, as into a repository of dotfiles. A project's may not lead out of it. */
function commandsUnder(base: string, folders: Record<string, number>, isOwn: boolean): Candidate[] {
  return Object.entries(folders).flatMap(([folder, first]) =>
    markdownIn(join(base, folder)).map((file) => ({
      source: isOwn ? join(base, folder, file) : `${folder}/${file}`,
      found: readProjectFile(base, `${folder}/${file}`, { follow: isOwn }),
      first,
      name: file.slice(0, -'.md'.length).replaceAll('/', ':'),
    })),
  );
}

/** Of two with one name, the project's wins over the user's, and a skill over a plain command. */
export async function commandFiles({ home, userHome }: HomeFolders, root: string | null): Promise<CommandFile[]> {
  const skills = skillFiles({ root, home, userHome }).map(({ path, found }) => ({ source: path, found, first: 0 }));
  const { project = [], own = [] } = Object.groupBy(skills, ({ source }) =>
    source.startsWith('.') ? 'project' : 'own',
  );
  const candidates: Candidate[] = [
    ...project,
    ...(root ? commandsUnder(root, IN_PROJECT, false) : []),
    ...own,
    ...commandsUnder(home, { commands: 1 }, true),
    ...commandsUnder(userHome, IN_HOME, true),
  ];
  const commands = new Map<string, CommandFile>();
  for (const { source, found, first, name: given } of candidates) {
    if (!found) continue;
    const text = 'text' in found ? found.text : '';
    const [matter, body] = [await readFrontMatter(text), withoutFrontMatter(text)];
    const name = (given ?? skillName(source, matter)).replace(/\s+/g, '-').normalize();
    if (commands.has(name) || !matter['user-invocable'] || commandIn(`/${name}`)?.name !== name) continue;
    commands.set(name, {
      name,
      description: gist(matter.description || body.replace(/^#+ /, ''), DESCRIPTION_CHARS),
      hint: matter['argument-hint'] || undefined,
      source,
      body,
      first,
      named: matter.arguments,
      skillFolder: given ? undefined : dirname(source),
      refused: 'refused' in found ? found.refused : undefined,
    });
  }
  return [...commands.values()];
}
