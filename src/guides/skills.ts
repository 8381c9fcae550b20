import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { namesIn, readProjectFile } from '../workspace/project-file.ts';
import type { GuideFolders } from './agents-files.ts';

/** `path` leads to its SKILL.md: relative for the project's skills, absolute for the user's. */
export type Skill = { name: string; description: string; path: string };
export type Skills = { skills: Skill[]; notices: string[] };

const SHARED_FOLDERS = ['.agents/skills', '.claude/skills', '.codex/skills'];
const PROJECT_FOLDERS = ['.junior/skills', ...SHARED_FOLDERS];

const line = z.union([z.string(), z.number()]).transform((value) => String(value).replace(/\s+/g, ' ').trim());
const FrontMatter = z.object({
  name: line.catch(''),
  description: line.catch(''),
  'disable-model-invocation': z.union([z.boolean(), z.stringbool()]).catch(false),
});

/** The real folder of each of the user's own skills. They lie outside every grant, and may be read and run. */
export function userSkillFolders({ home, userHome }: Omit<GuideFolders, 'root'>): string[] {
  const folders = [join(home, 'skills'), ...SHARED_FOLDERS.map((folder) => join(userHome, folder))]
    .flatMap((table) => namesIn(table).map((name) => join(table, name)))
    .filter((folder) => existsSync(join(folder, 'SKILL.md')))
    .map((folder) => realpathSync.native(folder));
  return [...new Set(folders)];
}

export async function readFrontMatter(text: string): Promise<z.output<typeof FrontMatter>> {
  const source = /^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s.exec(text.trimStart())?.[1] ?? '';
  const { parse } = await import('yaml');
  try {
    return FrontMatter.parse(parse(source, { logLevel: 'error' }));
  } catch {
    // `description: Use when: …` is not YAML, but other tools accept it, so skills are published that way.
    const pairs = source.matchAll(/^([\w-]+):[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)/gm);
    return FrontMatter.parse(Object.fromEntries([...pairs].map(([, key, value]) => [key, value])));
  }
}

/** Every skill that the model may use. Of two with one name, the project's wins. */
export async function findSkills(places: GuideFolders): Promise<Skills> {
  const { root } = places;
  const inProject = root
    ? PROJECT_FOLDERS.flatMap((table) =>
        namesIn(join(root, table)).map((name) => {
          const path = `${table}/${name}/SKILL.md`;
          return { path, found: readProjectFile(root, path) };
        }),
      )
    : [];
  const own = userSkillFolders(places).map((folder) => ({
    path: join(folder, 'SKILL.md'),
    found: readProjectFile(folder, 'SKILL.md'),
  }));

  const skills = new Map<string, Skill>();
  const notices: string[] = [];
  for (const { path, found } of [...inProject, ...own]) {
    if (!found) continue;
    if ('refused' in found) {
      notices.push(`The skill ${path} was not read: ${found.refused}.`);
      continue;
    }
    const matter = await readFrontMatter(found.text);
    const name = (matter.name || (path.split(/[\\/]/).at(-2) ?? path)).slice(0, 64);
    if (!matter.description) notices.push(`The skill ${path} was left out: its front matter has no description.`);
    else if (!matter['disable-model-invocation'] && !skills.has(name)) {
      skills.set(name, { name, description: matter.description.slice(0, 1024), path });
    }
  }
  return { skills: [...skills.values()], notices };
}
