/** The symbol index of every project. A look-up first compares it with the disk, so whoever changed a file, it is current. */
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Problem, unlessFailed } from '../protocol/problem.ts';
import { statOf } from '../system/files.ts';
import { outlineGrammarOf } from '../system/grammars.ts';
import { guardsIn } from '../system/guarded.ts';
import { nearestTop } from '../workspace/listing.ts';
import { type IndexFile, isDamage, type Located, openIndexFile, removeIndexFile, type Use } from './index-file.ts';
import { SOURCE_LIMIT, tagsOf } from './parser.ts';
import { rank } from './ranking.ts';
import { filesNaming, sourceText, surveySources } from './sources.ts';
import { skippedAs } from './tags.ts';

/** `definitions` are in any case of letters. `skipped` are all the files that were not parsed. */
export type Occurrences = { definitions: Located[]; uses(): Use[]; skipped: { path: string; why: string }[] };

export type Symbols = {
  /** It parses only what it has to, and so need not wait for a build. */
  find(root: string, name: string, signal?: AbortSignal): Promise<Occurrences>;
  /** Brings the whole index of a folder up to date. */
  build(root: string): Promise<void>;
  /** The same, a little later and in the background. */
  buildSoon(root: string, afterMs?: number): void;
  /** Reads the index as it stands, with no look at the project. Undefined where there is none to read. */
  peek<Result>(read: (index: IndexFile) => Result): Result | undefined;
  close(): void;
};

/** Give it another number when the tables or the rules for definitions change. */
const FILE = 'symbols-1.db';
/** With more files than this out of date, it is quicker to search them for the name first. */
const FEW = 20;
/** Further files are parsed only when they hold a name that is looked up. */
const MOST_BUILT = 30_000;
/** The start of a task gets the cores first. */
const SOON_MS = 2_000;

export const contentHash = (path: string, text: string): string =>
  hash('sha256', `${outlineGrammarOf(path)}\n${text}`, 'base64url');

export function openSymbols(home: string): Symbols {
  const file = join(home, 'index', FILE);
  const builds = new Map<string, Promise<void>>();
  const timers = new Map<string, NodeJS.Timeout>();
  /** The folders whose ranking is known to be current. */
  const ranked = new Set<string>();
  let opened: IndexFile | undefined;
  let closed = false;

  function index(): IndexFile {
    if (closed) throw new Problem('Junior is closing.');
    opened ??= openIndexFile(file);
    return opened;
  }

  function drop(): void {
    opened?.close();
    opened = undefined;
  }

  async function healing<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (!isDamage(error)) throw error;
      drop();
      removeIndexFile(file);
      return work();
    }
  }

  /** The files whose entries are out of date, with their stamps. */
  async function outdated(root: string): Promise<Map<string, string>> {
    const known = index().stamps(root);
    const sources = await surveySources(root, (path) => outlineGrammarOf(path) !== undefined);
    const gone = [...known.keys()].filter((path) => !sources.has(path));
    if (gone.length > 0) index().removeFiles(root, gone);
    const stale = new Map([...sources].filter(([path, stamp]) => known.get(path) !== stamp));
    if (gone.length + stale.size > 0) ranked.delete(root);
    return stale;
  }

  async function update(root: string, files: Iterable<[string, string]>, signal?: AbortSignal): Promise<void> {
    const guardOf = guardsIn(root);
    const skip = (why: string): number => index().addContent(why, skippedAs(why));
    async function contentAt(path: string): Promise<number> {
      if (guardOf(path) === 'secret') return skip('it may hold secrets');
      if ((statOf(join(root, path))?.size ?? 0) > SOURCE_LIMIT) return skip('too large');
      const text = sourceText(root, path);
      if (text === undefined) return skip('not readable as text');
      const key = contentHash(path, text);
      const known = index().contentOf(key);
      const tags = known ? undefined : await tagsOf(path, text);
      return known ?? index().addContent(key, tags ?? skippedAs('no grammar'));
    }
    for (const [path, stamp] of files) {
      signal?.throwIfAborted();
      const content = await contentAt(path);
      index().setFile(root, path, stamp, content);
      await nextTurn();
    }
  }

  async function buildNow(root: string): Promise<void> {
    const stale = await outdated(root);
    const first = nearestTop([...stale.keys()], Math.max(FEW, MOST_BUILT - index().files(root).length));
    await update(
      root,
      first.map((path) => [path, stale.get(path) ?? '']),
    );
    if (ranked.has(root)) return;
    const ranking = await rank(index, root);
    index().setRanking(root, ranking);
    ranked.add(root);
    while (index().sweep()) await nextTurn();
  }

  function build(root: string): Promise<void> {
    const running = builds.get(root) ?? healing(() => buildNow(root)).finally(() => builds.delete(root));
    builds.set(root, running);
    return running;
  }

  function buildSoon(root: string, afterMs = SOON_MS): void {
    if (closed) return;
    clearTimeout(timers.get(root));
    // Whatever fails here fails again in a look-up, which reports it.
    timers.set(root, setTimeout(() => build(root).catch(() => undefined), afterMs).unref());
  }

  async function find(root: string, name: string, signal?: AbortSignal): Promise<Occurrences> {
    const stale = await outdated(root);
    const naming = stale.size > FEW ? (await filesNaming(root, [name])).get(name) : undefined;
    const due = [...stale].filter(([path]) => naming?.has(path) ?? true);
    await update(root, due, signal);
    for (const [path] of due) stale.delete(path);
    if (stale.size > 0) buildSoon(root);
    const isCurrent = ({ path }: { path: string }): boolean => !stale.has(path);
    return {
      definitions: index().definitions(root, name).filter(isCurrent),
      uses: () => index().uses(root, name).filter(isCurrent),
      skipped: index().skipped(root).filter(isCurrent),
    };
  }

  return {
    build,
    buildSoon,
    find: (...look) => healing(() => find(...look)),
    peek: (read) => (opened || existsSync(file) ? unlessFailed(() => read(index())) : undefined),
    close() {
      closed = true;
      for (const timer of timers.values()) clearTimeout(timer);
      drop();
    },
  };
}
