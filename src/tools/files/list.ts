import { z } from 'zod';
import { bytesOf } from '../../protocol/bytes.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { allFiles, nearestTop } from '../../workspace/listing.ts';
import { defineTool } from '../server.ts';
import { type FileSite, resolveReadable } from './site.ts';
import { amongIgnored, globNote, type Survey, skippedNote, someOf, survey } from './skipped.ts';

const MOST_FILES = 300;
const FOLDERS_NAMED = 5;

export const listFiles = defineTool({
  name: 'list_files',
  description: 'List files recursively.',
  traits: {
    intent: 'read',
    verbs: ['List', 'Listed'],
    subject: ['path'],
    paths: ['path'],
    aliases: ['ls', 'list_dir', 'list_directory', 'glob', 'find_files'],
    hooks: { claude: { name: 'Glob', renamed: { glob: 'pattern' }, defaults: { glob: '**/*' } } },
  },
  args: z.object({
    path: z.string().optional(),
    glob: z.string().optional(),
    recursive: z.boolean().optional(),
    depth: z.int().min(1).optional(),
    limit: z.int().min(1).optional(),
  }),
  unlisted: ['recursive', 'depth', 'limit'],
  prepare({ path = '.', glob, recursive, depth, limit = MOST_FILES }, { outputBytes }, site: FileSite) {
    const place = resolveReadable(site, path);
    return {
      intent: { kind: 'read', paths: [place.name] },
      async apply({ signal }) {
        const found = await survey(place, glob, signal);
        if (found.files.length === 0) return { text: await whyEmpty(found) };
        const levels =
          (recursive === false ? 1 : (depth ?? Infinity)) +
          (place.relative === '.' ? 0 : place.relative.split('/').length);
        const upToDepth = (file: string): string => {
          const parts = file.split('/');
          return parts.length > levels ? `${parts.slice(0, levels).join('/')}/` : file;
        };
        const files = [...new Set(found.files.map(upToDepth))].map(place.nameOf).sort();
        const whole = files.join('\n');
        if (files.length <= limit && bytesOf(whole) <= outputBytes) return { text: whole };
        const kept = site.outputs.keep(whole);
        for (let count = limit; ; count = Math.floor(count * 0.9)) {
          const shown = nearestTop(files, count);
          const text = [...shown, `${CUT_MARK} ${whereTheRestIs(files, shown)}. All are in ${kept}]`].join('\n');
          if (count === 0 || bytesOf(text) <= outputBytes) return { text, cut: true };
        }
      },
    };
  },
});

function whereTheRestIs(files: string[], shown: string[]): string {
  const listed = new Set(shown);
  const rest = files.filter((file) => !listed.has(file));
  const folders = [...Map.groupBy(rest, (file) => file.split('/').slice(0, -1).slice(0, 2).join('/') || '.')]
    .sort(([a, inA], [b, inB]) => inB.length - inA.length || a.localeCompare(b))
    .map(([folder, inside]) => `${folder.slice(0, 30).toWellFormed()} ${inside.length}`);
  return `${rest.length} more files (${folders.slice(0, FOLDERS_NAMED).join(', ')})`;
}

async function whyEmpty(found: Survey): Promise<string> {
  const everything = await amongIgnored(found, (scope) => allFiles(found.place.root, scope));
  const ignored = everything?.filter(found.fits) ?? [];
  return [
    ignored.length > 0 ? `No files but ignored ones: ${someOf(found, ignored)}.` : (globNote(found) ?? 'No files.'),
    skippedNote(found, { looked: everything !== undefined, secrets: false }),
  ]
    .join(' ')
    .trim();
}
