import { join, posix } from 'node:path';
import { readProjectFile } from '../workspace/project-file.ts';

/** `root` is the project, `home` Junior's data folder and `userHome` the user's home folder. */
export type GuideFolders = { root: string | null; home: string; userHome: string };

/** `path` is relative to the project, or absolute for the user's own guide. */
export type GuideFile = { path: string; text: string };
export type GuideFiles = { files: GuideFile[]; notices: string[] };

/** A folder has at most one guide: the first of these that is not empty. */
export const GUIDE_NAMES = ['AGENTS.override.md', 'AGENTS.md', 'CLAUDE.md'];
const ROOT_NAMES = [...GUIDE_NAMES, '.claude/CLAUDE.md'];

function firstOf(base: string, paths: string[], follow = false): GuideFiles {
  const notices: string[] = [];
  for (const path of paths) {
    const found = readProjectFile(base, path, { follow });
    if (!found) continue;
    if ('refused' in found) notices.push(`The guide ${path} was not read: ${found.refused}.`);
    else if (found.text.trim()) return { files: [{ path, text: found.text.trimEnd() }], notices };
  }
  return { files: [], notices };
}

function joined(parts: GuideFiles[]): GuideFiles {
  return { files: parts.flatMap((part) => part.files), notices: parts.flatMap((part) => part.notices) };
}

/** The guide at the top of the project. */
export function rootGuide(root: string): GuideFile | undefined {
  return firstOf(root, ROOT_NAMES).files[0];
}

/** The guides that hold everywhere: the user's own, then the project's. */
export function topGuides({ root, home }: GuideFolders): GuideFiles {
  const own = firstOf(home, GUIDE_NAMES, true);
  const files = own.files.map((file) => ({ ...file, path: join(home, file.path) }));
  return joined([{ ...own, files }, ...(root ? [firstOf(root, ROOT_NAMES)] : [])]);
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
  const namesIn = (folder: string): string[] => GUIDE_NAMES.map((name) => `${folder}/${name}`);
  return joined([...folders].map((folder) => firstOf(root, namesIn(folder))));
}
