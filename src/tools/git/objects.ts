/** Adds a stand-in's new objects to the real repository. None is ever replaced, and each must match its name. */
import { createHash, randomUUID } from 'node:crypto';
import {
  constants,
  createReadStream,
  createWriteStream,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  realpathSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createInflate } from 'node:zlib';
import pLimit from 'p-limit';
import { Problem } from '../../protocol/problem.ts';
import { isInside } from '../../system/files.ts';
import { askGit, type GitFolders, git } from '../../workspace/git.ts';

/** The paths below `folder` whose parts match `names`, one by one. Links are left out. */
function filesIn(folder: string, [name, ...deeper]: RegExp[]): string[] {
  if (!name || !lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => name.test(entry.name))
    .flatMap((entry) => {
      if (deeper.length === 0) return entry.isFile() ? [entry.name] : [];
      return filesIn(join(folder, entry.name), deeper).map((path) => `${entry.name}/${path}`);
    });
}

const PAIR = /^[0-9a-f]{2}$/;

export async function landObjects({ top, common }: GitFolders, standIn: string): Promise<void> {
  const objects = join(common, 'objects');
  const from = join(standIn, 'objects');
  await pLimit(8).map(filesIn(from, [PAIR, /^([0-9a-f]{38}|[0-9a-f]{62})$/]), (path) =>
    add(join(from, path), objects, path, (draft) => requireHash(draft, path.replace('/', ''), true)),
  );

  // A very large file is stored as a pack, and so is what a partial clone fetches when it needs it.
  for (const path of filesIn(from, [/^pack$/, /^pack-[0-9a-f]+\.pack$/])) {
    const promised = existsSync(join(from, path.replace(/pack$/, 'promisor'))) ? ['--promisor'] : [];
    await add(join(from, path), objects, path, async () => {});
    await git(['index-pack', ...promised, join(objects, path)], { cwd: top }).catch((error) => {
      if (!existsSync(join(objects, path.replace(/pack$/, 'idx')))) rmSync(join(objects, path));
      throw error;
    });
  }

  const large = filesIn(join(standIn, 'lfs'), [/^objects$/, PAIR, PAIR, /^[0-9a-f]{64}$/]);
  if (large.length === 0) return;
  const storage = resolve(common, (await askGit(['config', '--type=path', 'lfs.storage'], { cwd: top })) || 'lfs');
  for (const path of large)
    await add(join(standIn, 'lfs', path), storage, path, (draft) => requireHash(draft, path.slice(-64), false));
}

/** The copy is what is checked, since a process in the sandbox may still hold the original open. */
async function add(
  source: string,
  store: string,
  path: string,
  check: (draft: string) => Promise<void>,
): Promise<void> {
  const target = join(store, path);
  if (existsSync(target)) return;
  mkdirSync(dirname(target), { recursive: true });
  if (!isInside(realpathSync.native(store), realpathSync.native(dirname(target))))
    throw new Problem(`${dirname(target)} leads out of the repository.`);
  const draft = join(dirname(target), `tmp_obj_${randomUUID()}`);
  try {
    const file = await open(source, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    await pipeline(file.createReadStream(), createWriteStream(draft, { flags: 'wx', mode: 0o444 }));
    await check(draft);
    renameSync(draft, target);
  } finally {
    rmSync(draft, { force: true });
  }
}

async function requireHash(file: string, id: string, deflated: boolean): Promise<void> {
  const hash = createHash(id.length === 40 ? 'sha1' : 'sha256');
  const read = pipeline([createReadStream(file), ...(deflated ? [createInflate()] : []), hash]);
  if (
    !(await read.then(
      () => hash.read()?.toString('hex') === id,
      () => false,
    ))
  )
    throw new Problem(`The command left a damaged object, ${id.slice(0, 7)}.`);
}
