/** A tool's call as an editor shows it. */
import { resolve } from 'node:path';
import type { ToolCall, ToolCallContent, ToolKind } from '@agentclientprotocol/sdk';
import { gist } from '../../agent/clip.ts';
import type { FileChange } from '../../protocol/files.ts';
import { guardOf } from '../../protocol/guards.ts';
import type { Blobs } from '../../protocol/storage.ts';
import type { Call, Intent, ToolSpec } from '../../protocol/tools.ts';
import { visible } from '../../protocol/visible.ts';
import { describeCall } from '../../view/calls.ts';
import { diffOf } from '../../workspace/journal.ts';

/** `cwd` is the folder as the editor spells it. */
export type Site = { cwd: string; blobs: Blobs };

const TITLE_CHARS = 200;
const MOST_FILES = 50;

/** An editor reads text as Markdown, and what a program or a file says must stay as it is. */
export function fenced(text: string): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map(({ length }) => length)) + 1);
  return `${fence}\n${visible(text.replaceAll('\r\n', '\n')).trimEnd()}\n${fence}`;
}

export const verbatim = (text: string): ToolCallContent => ({
  type: 'content',
  content: { type: 'text', text: fenced(text) },
});

export function diffsOf({ cwd, blobs }: Site, all: FileChange[]): ToolCallContent[] {
  const changes = all.filter(({ ignored }) => !ignored);
  const diffs = changes.slice(0, MOST_FILES).map((change): ToolCallContent => {
    const { path, before, after, note } = diffOf(blobs, change);
    const unshown = guardOf(path) === 'secret' ? 'The file may hold secrets, and is not shown.' : note;
    return unshown
      ? verbatim(`${path}: ${unshown}`)
      : { type: 'diff', path: resolve(cwd, path), oldText: before, newText: after ?? '' };
  });
  return changes.length > MOST_FILES ? [...diffs, verbatim(`And ${changes.length - MOST_FILES} more files.`)] : diffs;
}

function kindOf({ args }: Call, intent: Intent | undefined): ToolKind {
  if (intent?.kind === 'read') return 'pattern' in args || 'name' in args ? 'search' : 'read';
  if (intent?.kind === 'explore') return 'search';
  if (intent?.kind === 'command' || intent?.kind === 'commit' || intent?.kind === 'job') return 'execute';
  if (intent?.kind !== 'change') return 'other';
  const [gone, made] = [intent.changes.filter(({ after }) => !after), intent.changes.filter(({ before }) => !before)];
  if (gone.length === 0) return 'edit';
  return gone.length === intent.changes.length ? 'delete' : made.length > 0 ? 'move' : 'edit';
}

export function callOf(
  site: Site,
  call: Call,
  intent: Intent | undefined,
  tools: ToolSpec[],
): Omit<ToolCall, 'toolCallId'> {
  const { asked, subject } = describeCall(call, tools);
  const paths =
    intent?.kind === 'change'
      ? intent.changes.map(({ path }) => path)
      : intent && 'paths' in intent
        ? intent.paths
        : [];
  const { offset } = call.args;
  const line = typeof offset === 'number' && offset > 0 ? offset : undefined;
  return {
    title: visible(gist(`${asked} ${subject}`, TITLE_CHARS)),
    kind: kindOf(call, intent),
    rawInput: call.args,
    locations: paths.slice(0, MOST_FILES).map((path) => ({ path: resolve(site.cwd, path), line })),
    content: intent?.kind === 'change' ? diffsOf(site, intent.changes) : [],
  };
}
