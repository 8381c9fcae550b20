import { chmodSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { entryAt } from '../../src/workspace/paths.ts';
import { openSnapshots } from '../../src/workspace/snapshots.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { scratch } from '../support/folders.ts';
import { contents } from '../workspace/support.ts';
import { rewindable } from './support.ts';

const path = fc.constantFrom('a', 'b', 'a/x', 'a/y', 'b/x', 'ü ü');
const change = fc.record({
  path,
  kind: fc.constantFrom('write', 'write', 'executable', 'link', 'remove'),
  bytes: fc.oneof(fc.constantFrom('', 'one\r\n', 'one\n'), fc.uint8Array({ maxLength: 8 })),
});
const move = fc.oneof(
  { weight: 2, arbitrary: fc.record({ changes: fc.array(change, { minLength: 1, maxLength: 4 }) }) },
  { weight: 1, arbitrary: fc.record({ back: fc.nat(), conversation: fc.boolean() }) },
);

/** As a command might: whatever is in the way is removed, so files, folders and links take each other's place. */
function make(folder: string, { path, kind, bytes }: { path: string; kind: string; bytes: string | Uint8Array }) {
  const file = join(folder, path);
  if (!entryAt(dirname(file))?.isDirectory()) rmSync(dirname(file), { force: true });
  mkdirSync(dirname(file), { recursive: true });
  rmSync(file, { force: true, recursive: true });
  if (kind === 'link') symlinkSync('.', file);
  else if (kind !== 'remove') writeFileSync(file, bytes);
  if (kind === 'executable') chmodSync(file, 0o755);
}

test('after any sequence of changes and rewinds, a checkpoint gives back exactly its files', async () => {
  const property = fc.asyncProperty(fc.array(move, { minLength: 5, maxLength: 9 }), async (moves) => {
    const folder = scratch({ a: 'start', 'b/x': 'start' });
    const { chat, junior } = await rewindable(folder);
    const snapshots = openSnapshots(openWorkspace(folder, junior.store.blobs, 2 ** 30), junior.home);
    const filesAt = new Map<number | undefined, object>();
    const goBack = async (to: number | undefined, conversation: boolean) => {
      const [before, latest] = [contents(folder), chat.lastRewind()];
      await chat.rewind({ to, conversation });
      expect(contents(folder)).toEqual(filesAt.get(to));
      if (chat.lastRewind() !== latest) filesAt.set(chat.lastRewind(), before);
    };
    const reachable = () => chat.all().flatMap(({ id }) => (filesAt.has(id) ? [id] : []));

    for (const next of moves) {
      if ('changes' in next) {
        filesAt.set(await chat.task('Work'), contents(folder));
        const snapshot = await snapshots.take({});
        for (const one of next.changes) make(folder, one);
        junior.engine.chats
          .get(chat.id)
          .append({ type: 'files.changed', by: 'command', ...(await snapshots.changesSince(snapshot)) });
      } else if (filesAt.size > 0) await goBack(reachable()[next.back % reachable().length], next.conversation);
    }
    for (const to of reachable()) await goBack(to, false);
    await junior.close();
  });
  await fc.assert(property, { seed: 5, numRuns: 12, endOnFailure: true });
});
