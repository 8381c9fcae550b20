/** Turns a lesson into a line of the project's guide. */
import { rootGuide } from '../guides/agents-files.ts';
import type { FileChange } from '../protocol/files.ts';
import { Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';
import { applyChanges, changeOf, versionOnDisk } from '../workspace/journal.ts';
import { resolveInside } from '../workspace/paths.ts';
import { spliceBytes } from '../workspace/splice.ts';
import { decodeText } from '../workspace/text.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { amend } from './records.ts';

/** The guide in force with `rule` at its end, in the guide's own encoding and line endings. */
export function ruleChange({ blobs }: Store, folder: string, rule: string): FileChange {
  const ws = openWorkspace(folder, blobs);
  // A guide is often a link to its twin of another name.
  const { relative: path } = resolveInside(ws.root, rootGuide(ws.root)?.path ?? 'AGENTS.md');
  const before = versionOnDisk(ws, path);
  const file = decodeText((before && blobs.get(before.hash)) ?? new Uint8Array());
  if (!file) throw new Problem(`${path} is not a text file, so no rule can be added to it.`);
  const { text } = file;
  const inList = /^ *[-*] /.test(text.trimEnd().split('\n').at(-1) ?? '');
  const gap = text === '' ? '' : `${text.endsWith('\n') ? '' : '\n'}${inList || text.endsWith('\n\n') ? '' : '\n'}`;
  const bytes = spliceBytes(file, [
    { start: text.length, end: text.length, text: `${gap}- ${rule.replace(/\s+/g, ' ')}\n` },
  ]);
  return changeOf(ws, path, before, { hash: blobs.put(bytes), mode: before?.mode ?? 0o644 });
}

export function adoptRule(
  store: Store,
  folder: string,
  { lesson, rule, hash }: { lesson: string; rule: string; hash: string },
): void {
  const change = ruleChange(store, folder, rule);
  if (change.after?.hash !== hash)
    throw new Problem(`${change.path} changed since the diff was shown. Look at it again.`);
  applyChanges(openWorkspace(folder, store.blobs), [change]);
  recordRuling(store, folder, lesson, rule);
}

/** With no rule, the lesson is dismissed. */
export function recordRuling(store: Store, folder: string, lesson: string, rule?: string): void {
  amend(store, folder, ({ rulings }) => ({
    rulings: [...rulings.filter((other) => other.lesson !== lesson), { lesson, rule, at: Date.now() }],
  }));
}
