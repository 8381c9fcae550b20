import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { openCopy } from '../../src/workspace/copy.ts';
import { applyChanges, holds, reversed } from '../../src/workspace/journal.ts';
import { renameOver, resolveEntry, resolveInside, unfitForWindows } from '../../src/workspace/paths.ts';
import { put, read, scratch } from '../support/folders.ts';
import { toolsIn } from './support.ts';

const folderOf = (files = {}) => realpathSync.native(scratch(files));

test('the names that Windows keeps for itself are known at any depth', () => {
  const unfit = ['nul', 'CON.txt', 'com1.tar.gz', 'notes.', 'notes ', 'a.txt:stream', 'what?'];
  expect(unfit.map((name) => unfitForWindows(`src/${name}/a`))).toEqual(unfit);
  expect(['', '.env', 'null.js', 'src/console.ts', 'com10', 'a b/c.d'].filter(unfitForWindows)).toEqual([]);
});

describe('on a disk that ignores case', () => {
  beforeEach(({ skip }) => skip(!existsSync(join(scratch({ a: '' }), 'A')), 'this disk tells cases apart'));

  test('a file is known by its own spelling', () => {
    const folder = folderOf({ 'Src/Main.py': '' });
    const places = [resolveInside, resolveEntry].map((resolve) => resolve(folder, 'src/main.PY').relative);
    expect(places).toEqual(['Src/Main.py', 'Src/Main.py']);
  });

  test('a rename that changes only the case is made, and can be taken back', async () => {
    const folder = folderOf({ 'readme.md': 'text' });
    const { ws, prepare, call } = await toolsIn(folder);
    const move = { path: 'readme.md', to: 'README.md' };
    const intent = await prepare('move_file', move);
    const changes = intent.kind === 'change' ? intent.changes : [];
    expect((await call('move_file', move)).text).toBe('Moved to README.md.');
    expect(readdirSync(folder)).toEqual(['README.md']);

    const back = changes.map(reversed);
    expect(back.map(({ path, after }) => holds(folder, path, after))).toEqual([false, false]);
    expect(() => applyChanges(ws, back.slice(0, 1))).toThrow('this disk takes it for README.md');
    applyChanges(ws, back);
    expect([readdirSync(folder), read(folder, 'readme.md')]).toEqual([['readme.md'], 'text']);
  });
});

describe('on Windows', () => {
  beforeEach(({ skip }) => skip(process.platform !== 'win32', 'these are the rules of Windows'));

  test('a device name or a stream is not written', async () => {
    const folder = folderOf({ 'a.txt': '' });
    const { call } = await toolsIn(folder);
    for (const path of ['logs/aux.txt', 'a.txt:hidden']) {
      expect(await call('write_file', { path, content: 'x' })).toMatchObject({ failed: true });
    }
    expect(readdirSync(folder)).toEqual(['a.txt']);
  });

  test('a file that another program holds for a moment is replaced', async () => {
    const folder = folderOf({ old: '1', new: '2' });
    const holding = `require('fs').openSync('old'); console.log('open'); setTimeout(process.exit, 200)`;
    const holder = spawn(process.execPath, ['-e', holding], { cwd: folder });
    await once(holder.stdout, 'data');
    renameOver(join(folder, 'new'), join(folder, 'old'));
    await once(holder, 'exit');
    expect([readdirSync(folder), read(folder, 'old')]).toEqual([['old'], '2']);
  });

  test('a junction within the project stays within its private copy', async () => {
    const folder = folderOf({ 'packages/ui/a.txt': 'real' });
    symlinkSync(join(folder, 'packages/ui'), join(folder, 'ui'), 'junction');
    const copy = await openCopy(folder, folderOf(), 'chat', {});
    put(copy, { 'ui/a.txt': 'private' });
    expect([read(copy, 'packages/ui/a.txt'), read(folder, 'packages/ui/a.txt')]).toEqual(['private', 'real']);
  });
});
