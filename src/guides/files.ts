/** Finds the guides and skills on disk: the user's own, and the project's. */

import { existsSync, realpathSync } from 'node:fs';
import { join, posix } from 'node:path';
import { z } from 'zod';
import type { Guide } from '../protocol/hooks.ts';
import { estimateTokens } from '../protocol/sizes.ts';
import { foldersToTop, isInside } from '../system/files.ts';
import { listFiles } from '../workspace/listing.ts';
import { slashedPath } from '../workspace/paths.ts';
import { type Found, namesIn, readProjectFile } from '../workspace/project-file.ts';
import { type GuideFile, type GuideFiles, readGuide, withImports } from './imports.ts';

/**
 * `root` is the project, and `granted` the user's folder where `root` is a copy of it. `home` is Junior's data folder
 * and `userHome` the user's home folder.
 */
export type GuideFolders = { root: string | null; granted?: string; home: string; userHome: string };

/** A folder has at most one guide: the first of these that is not empty. */
const GUIDE_NAMES = ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md'];
const ROOT_NAMES = [...GUIDE_NAMES, '.claude/CLAUDE.md'];

function firstOf(base: string, paths: string[], follow = false): GuideFiles {
  const notices: string[] = [];
  for (const path of paths) {
    const found = readGuide(base, path, follow);
    if (!found) continue;
    if ('refused' in found) notices.push(`The guide ${path} was not read: ${found.refused}.`);
    else if (found.text.trim()) return { files: [{ path, text: found.text.trimEnd() }], notices };
  }
  return { files: [], notices };
}

function joined(parts: GuideFiles[]): GuideFiles {
  return { files: parts.flatMap((part) => part.files), notices: parts.flatMap((part) => part.notices) };
}

/** The guide at the top of the project, with the text of its imports after its own. */
export function rootGuide(root: string): GuideFile | undefined {
  const { files } = withImports(root, firstOf(root, ROOT_NAMES));
  return files[0] && { path: files[0].path, text: files.map(({ text }) => text).join('\n\n') };
}

/** The guides that hold everywhere: the user's own, those above the project, then the project's. */
export function topGuides({ root, granted, home, userHome }: GuideFolders): GuideFiles {
  const own = withImports(home, firstOf(home, GUIDE_NAMES, true));
  const files = own.files.map((file) => ({ ...file, path: join(home, file.path) }));
  if (!root) return { ...own, files };
  const above = guidesAbove(granted ?? root, userHome);
  return joined([{ ...own, files }, above, withImports(root, firstOf(root, ROOT_NAMES), granted, above.files)]);
}

/** From the repository's top down. A home folder that is kept in git is no project. */
function guidesAbove(folder: string, userHome: string): GuideFiles {
  const above = foldersToTop(folder).slice(1).reverse();
  const [top] = above;
  if (!top || isInside(top, userHome)) return joined([]);
  const pathsIn = (at: string): string[] => ROOT_NAMES.map((name) => slashedPath(top, join(at, name)));
  const { files, notices } = withImports(top, joined(above.map((at) => firstOf(top, pathsIn(at)))));
  return { files: files.map((file) => ({ ...file, path: slashedPath(folder, join(top, file.path)) })), notices };
}

/** The guides of the folders on the way to each path, outermost first. Paths are relative, with forward slashes. */
export function nestedGuides(root: string, paths: string[]): GuideFiles {
  const folders = new Set<string>();
  for (const path of paths) {
    const parts = posix.normalize(path).split('/').filter(Boolean);
    if (posix.isAbsolute(path) || parts[0] === '..' || parts[0] === '.' || parts[0] === '.claude') continue;
    for (const [depth, part] of parts.entries()) {
      // A dependency's guide speaks to that project's contributors.
      if (part === 'node_modules' || part === 'site-packages' || part === 'vendor') break;
      folders.add(parts.slice(0, depth + 1).join('/'));
    }
  }
  const pathsIn = (folder: string): string[] => GUIDE_NAMES.map((name) => `${folder}/${name}`);
  return withImports(root, joined([...folders].map((folder) => firstOf(root, pathsIn(folder)))));
}

/** `path` leads to its SKILL.md: relative for the project's skills, absolute for the user's. */
export type Skill = { name: string; description: string; path: string };
type Skills = { skills: Skill[]; notices: string[] };

const SHARED_FOLDERS = ['.agents/skills', '.claude/skills', '.codex/skills'];
const PROJECT_FOLDERS = ['.junior/skills', ...SHARED_FOLDERS];

const line = z.union([z.string(), z.number()]).transform((value) => String(value).replace(/\s+/g, ' ').trim());
const flag = z.union([z.boolean(), z.stringbool()]);
const FrontMatter = z.object({
  name: line.catch(''),
  description: line.catch(''),
  'disable-model-invocation': flag.catch(false),
  'user-invocable': flag.catch(true),
  // Without quotes, `[name]` is a list in YAML.
  'argument-hint': z.union([line, z.array(line).transform((words) => `[${words.join(', ')}]`)]).catch(''),
  arguments: z.union([z.array(line), line.transform((words) => words.split(' '))]).catch([]),
});
export type FrontMatter = z.output<typeof FrontMatter>;

const FRONT_MATTER = /^---[ \t]*\n(.*?)\n---[ \t]*(?:\n|$)/s;

export const withoutFrontMatter = (text: string): string => text.trimStart().replace(FRONT_MATTER, '').trim();

/** The real folder of each of the user's own skills. They lie outside every grant, and may be read and run. */
export function userSkillFolders({ home, userHome }: Omit<GuideFolders, 'root'>): string[] {
  const folders = [join(home, 'skills'), ...SHARED_FOLDERS.map((folder) => join(userHome, folder))]
    .flatMap((table) => namesIn(table).map((name) => join(table, name)))
    .filter((folder) => existsSync(join(folder, 'SKILL.md')))
    .map((folder) => realpathSync.native(folder));
  return [...new Set(folders)];
}

export async function readFrontMatter(text: string): Promise<FrontMatter> {
  const source = FRONT_MATTER.exec(text.trimStart())?.[1] ?? '';
  const { parse } = await import('yaml');
  try {
    return FrontMatter.parse(parse(source, { logLevel: 'error' }));
  } catch {
    // `description: Use when: …` is not YAML, but other tools accept it, so skills are published that way.
    const pairs = source.matchAll(/^([\w-]+):[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)/gm);
    return FrontMatter.parse(Object.fromEntries([...pairs].map(([, key, value]) => [key, value])));
  }
}

/** Each SKILL.md, the project's first. */
export function skillFiles(places: GuideFolders): { path: string; found: Found | undefined }[] {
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
  return [...inProject, ...own];
}

export function skillName(path: string, { name }: FrontMatter): string {
  return (name || (path.split(/[\\/]/).at(-2) ?? path)).slice(0, 64);
}

/** Every skill that the model may use. Of two with one name, the project's wins. */
export async function findSkills(places: GuideFolders): Promise<Skills> {
  const skills = new Map<string, Skill>();
  const notices: string[] = [];
  for (const { path, found } of skillFiles(places)) {
    if (!found) continue;
    if ('refused' in found) {
      notices.push(`The skill ${path} was not read: ${found.refused}.`);
      continue;
    }
    const matter = await readFrontMatter(found.text);
    const name = skillName(path, matter);
    if (!matter.description) notices.push(`The skill ${path} was left out: its front matter has no description.`);
    else if (!matter['disable-model-invocation'] && !skills.has(name)) {
      skills.set(name, { name, description: matter.description.slice(0, 1024), path });
    }
  }
  return { skills: [...skills.values()], notices };
}

type ListedGuide = Guide & { name: string; description?: string };

/** Every guide and skill that could steer a task in the folder, nested ones included. It searches the whole tree. */
export async function listGuides(places: GuideFolders & { root: string }): Promise<ListedGuide[]> {
  const paths = await listFiles(places.root, { glob: `**/{${GUIDE_NAMES.join(',')}}`, limit: 200 });
  const all = [...topGuides(places).files, ...nestedGuides(places.root, paths.map(posix.dirname)).files];
  const files = [...new Map(all.map((file) => [file.path, file])).values()];
  const { skills } = await findSkills(places);
  return [
    ...files.map(({ path, text }): ListedGuide => ({ kind: 'guide', name: path, path, tokens: estimateTokens(text) })),
    ...skills.map((skill): ListedGuide => ({ kind: 'skill', ...skill, tokens: estimateTokens(skill.description) })),
  ];
}
