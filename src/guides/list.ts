import { posix } from 'node:path';
import type { Guide } from '../protocol/hooks.ts';
import { estimateTokens } from '../protocol/tokens.ts';
import { listFiles } from '../workspace/listing.ts';
import { GUIDE_NAMES, type GuideFolders, nestedGuides, topGuides } from './agents-files.ts';
import { findSkills } from './skills.ts';

export type ListedGuide = Guide & { name: string; description?: string };

/** Every guide and skill that could steer a task in the folder, nested ones included. It searches the whole tree. */
export async function listGuides(places: GuideFolders & { root: string }): Promise<ListedGuide[]> {
  const paths = await listFiles(places.root, { glob: `**/{${GUIDE_NAMES.join(',')}}`, limit: 200 });
  const files = [...topGuides(places).files, ...nestedGuides(places.root, paths.map(posix.dirname)).files];
  const { skills } = await findSkills(places);
  return [
    ...files.map(({ path, text }): ListedGuide => ({ kind: 'guide', name: path, path, tokens: estimateTokens(text) })),
    ...skills.map((skill): ListedGuide => ({ kind: 'skill', ...skill, tokens: estimateTokens(skill.description) })),
  ];
}
