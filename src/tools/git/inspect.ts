import { z } from 'zod';
import { bytesOf } from '../../protocol/bytes.ts';
import { storeOutput } from '../../protocol/masks.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { guardsIn } from '../../system/guarded.ts';
import { askGit, git, operationIn, splitNul } from '../../workspace/git.ts';
import { entryAt, resolveInside } from '../../workspace/paths.ts';
import { decodeText } from '../../workspace/text.ts';
import { capOutput, defineTool } from '../server.ts';
import { dirtyFiles, type Looking, openLooking, seen } from './look.ts';
import { commitNamed, currentBranch, type GitSite, type Repository } from './repository.ts';

const What = z.enum(['status', 'diff', 'log', 'show']);
type Side = 'staged' | 'unstaged';
/** `revision` is made of commit ids that git resolved, so that no word of the model's reaches it as an option. */
type Target = { revision?: string; side?: Side; path: string; content?: boolean };
/** `files` is the list of a diff's files, and `patches` has the text for each. */
type Seen = { head?: string; files?: string[]; patches?: string[]; foot?: string };

/** A plain patch whatever the user's settings, of the grant only, with no program of the repository's choosing run. */
const PATCH = ['--relative', '--no-renames', '--no-color', '--no-ext-diff', '--no-textconv', '--submodule=short'];
const HISTORY = ['--no-color', '--no-show-signature', '--date=short'];
const SIDES: Record<string, Side> = { '--staged': 'staged', '--cached': 'staged', '--unstaged': 'unstaged' };
const LOG_LINES = 20;
const LOG_LINES_OF_RANGE = 1_000;
/** A diff of more lines than this is hard to take in without its list of files. */
const LONG_DIFF_LINES = 200;
const literal = (path: string): string => `:(literal)${path === '.' ? './' : path}`;

export const gitInspect = defineTool({
  name: 'git_inspect',
  description: 'Inspect git. target: a revision, range, --staged or --unstaged.',
  traits: {
    intent: 'read',
    verbs: ['Look at git', 'Looked at git'],
    subject: ['what'],
    paths: ['target', 'path'],
    revisions: ['target'],
    needs: 'repository',
    hooks: { both: { command: ['git', '{what}', '{target}', '{path}'] } },
  },
  args: z.object({ what: What, target: z.string().max(1_000).optional(), path: z.string().max(1_000).optional() }),
  prepare: ({ what, target = '', path }, context, site: GitSite) => ({
    intent: { kind: 'read', paths: ['.'] },
    async apply({ signal }) {
      const repo = await openLooking(site.root, site.shell, context, signal);
      const [revision = '', file = path] = target.trim().split(/(?:^| )-- /);
      const read = await readTarget(repo, revision.trim());
      if (file && read.path !== '.')
        throw new Problem('With path, target is a revision or a range, and no second path.');
      if (file)
        read.path = await knownPath(repo, file, read.revision, `There is no file ${file}, now or in that history.`);
      return present(await inspect(repo, what, read), context.outputBytes, site);
    },
  }),
});

/** What does not fit is left out by whole files, the largest first, so that one huge file hides no other. */
function present(
  { head, files = [], patches = [], foot }: Seen,
  room: number,
  { outputs, blobs }: GitSite,
): ToolResult {
  const join = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join('\n');
  const plain = join(head, ...patches, foot) || 'No changes.';
  const long = files.length > 1 && (bytesOf(plain) > room || plain.split('\n').length > LONG_DIFF_LINES);
  const list = long ? join(`${files.length} files:`, ...files, '') : '';
  const whole = long ? join(head, list, ...patches, foot) : plain;
  if (!long || bytesOf(whole) <= room) return capOutput(whole, room, outputs.keep, blobs);

  const file = outputs.keep(whole);
  const mark = (count: number): string =>
    `${CUT_MARK} ${count} of these files. Give one as path, or read all in ${file}]`;
  let left = room - bytesOf(join(head, list, foot, mark(patches.length)));
  if (left < 0) return capOutput(whole, room, outputs.keep, blobs);
  const fitting = new Set(
    patches
      .toSorted((a, b) => a.length - b.length)
      .filter((patch) => {
        left -= bytesOf(patch) + 1;
        return left >= 0;
      }),
  );
  const shown = patches.filter((patch) => fitting.has(patch));
  return {
    text: join(head, list, ...shown, foot, mark(patches.length - shown.length)),
    cut: true,
    full: storeOutput(blobs, whole),
  };
}

async function readTarget(repo: Repository, target: string): Promise<Target> {
  if (target === '') return { path: '.' };
  if (Object.hasOwn(SIDES, target)) return { side: SIDES[target], path: '.' };
  const [, name = '', file] = /^([^:]*)(?::(.*))?$/s.exec(target) ?? [];
  const [from = '', dots, to] = name.split(/(\.{2,3})/);
  const ids = await Promise.all((dots ? [from, to] : [from]).map((end) => commitNamed(repo, end || 'HEAD')));
  if (name !== '..' && ids.every((id) => id !== undefined)) {
    const path = resolveInside(repo.cwd, file || '.').relative;
    return { ...(name === '' ? { side: 'staged' } : { revision: ids.join(dots) }), path, content: path !== '.' };
  }
  if (target === 'HEAD') return { path: '.' };
  const side = SIDES[`--${target}`];
  if (side && !entryAt(resolveInside(repo.cwd, target).absolute)) return { side, path: '.' };
  const unknown = `"${target}" is no path and no revision here. Give one of them, with no options.`;
  return { path: await knownPath(repo, target, undefined, unknown) };
}

/** A mistyped path must not read as one with no changes. */
async function knownPath(
  repo: Repository,
  path: string,
  revision: string | undefined,
  unknown: string,
): Promise<string> {
  const { absolute, relative } = resolveInside(repo.cwd, path);
  const ends = revision?.split(/\.{2,3}/) ?? ['HEAD'];
  if (entryAt(absolute) || (await askGit(['rev-list', '-1', ...ends, '--', literal(relative)], repo))) return relative;
  if (await askGit(['ls-files', '--', literal(relative)], repo)) return relative;
  throw new Problem(unknown);
}

async function inspect(repo: Looking, what: z.infer<typeof What>, target: Target): Promise<Seen> {
  const { revision, side, path, content } = target;
  const head = revision ?? (await commitNamed(repo, 'HEAD'));
  switch (what) {
    case 'status':
      return { head: await status(repo, path) };
    case 'diff':
      return diff(repo, target, head);
    case 'log':
      return { head: (head && (await log(repo, head, path))) || (head ? 'No such commits.' : 'No commits yet.') };
    case 'show': {
      if (side) return path === '.' ? diff(repo, target, head) : { head: await contentAt(repo, ':0', path) };
      if (!head) return { head: 'No commits yet.' };
      if (head.includes('..')) throw new Problem('show takes one revision. Use diff or log for a range.');
      if (content || (!revision && path !== '.')) return { head: await contentAt(repo, head, path) };
      const header = await git(['log', '-1', ...HISTORY, '--format=%h %ad %an%n%B', head, '--'], repo);
      const shown = await patch(repo, ['show', ...HISTORY, '--format=', '-m', '--first-parent', head], path);
      // A commit that left the file alone has only its content to show.
      if (path !== '.' && shown.files?.length === 0) return { head: await contentAt(repo, head, path) };
      return { ...shown, head: header.trim() };
    }
  }
}

const notCompared = (files: string[]): string[] =>
  files.length > 0 ? [`May have changed; their git filter can run only in a command: ${files.join(', ')}`] : [];

const CONFLICT = /U|AA|DD/;

async function status(repo: Looking, path: string): Promise<string> {
  const all = [...(await dirtyFiles(repo, literal(path)))];
  const unsure = new Set(all.flatMap(([file, code]) => (code[1] === 'M' && repo.unfiltered.has(file) ? file : [])));
  const files = all.map(([file, code]) => [file, unsure.has(file) ? `${code[0]} ` : code] as const);
  const operation = await operationIn(repo.folders);
  const group = (title: string, mark: (code: string) => string | undefined): string[] => {
    const lines = files.flatMap(([file, code]) => (mark(code)?.trim() ? `${mark(code)} ${file}` : []));
    return lines.length > 0 ? [`${title}:`, ...lines] : [];
  };
  const plain = (code: string): string => (code === '??' || CONFLICT.test(code) ? '' : code);
  const lines = [
    ...group('Conflicts', (code) => (CONFLICT.test(code) ? code : '')),
    ...group('Staged', (code) => plain(code)[0]),
    ...group('Not staged', (code) => plain(code)[1]),
    ...group('Untracked', (code) => (code === '??' ? code : '')),
    ...notCompared([...unsure]),
  ];
  const where = `On ${(await currentBranch(repo)) ?? 'a detached HEAD'}${operation ? `, in a ${operation}` : ''}`;
  return `${where}\n${lines.join('\n') || 'No changes.'}`;
}

async function diff(repo: Looking, { revision, side, path }: Target, head: string | undefined): Promise<Seen> {
  const base = head ?? (await git(['hash-object', '-t', 'tree', '--stdin'], repo));
  const against = side === 'unstaged' ? ['--ours'] : [...(side ? ['--cached'] : []), base];
  const onDisk = side !== 'staged' && !revision?.includes('..');
  // Without this setting a diff rewrites the user's index.
  const changed = await patch(repo, ['-c', 'diff.autoRefreshIndex=false', 'diff', ...against], path, onDisk);
  if (!onDisk) return changed;
  const added = splitNul(await git(['ls-files', '-z', '--others', '--exclude-standard', '--', literal(path)], repo));
  return {
    ...changed,
    foot: [changed.foot, added.length > 0 && `Untracked: ${added.join(', ')}`].filter(Boolean).join('\n'),
  };
}

async function log(repo: Repository, head: string, path: string): Promise<string> {
  const paths = path === '.' && repo.prefix === '' ? [] : [literal(path)];
  const most = head.includes('..') ? LOG_LINES_OF_RANGE : LOG_LINES;
  const text = await git(['log', `-${most + 1}`, ...HISTORY, '--format=%h %ad %s', head, '--', ...paths], repo);
  const lines = text.split('\n');
  if (lines.length <= most) return text;
  const next = head.replace(/\w+$/, lines[most]?.split(' ')[0] ?? '');
  return [...lines.slice(0, most), `[Older commits: give ${next} as the target]`].join('\n');
}

async function patch(repo: Looking, command: string[], path: string, onDisk: boolean = false): Promise<Seen> {
  const counted = splitNul(await seen(repo, [...command, ...PATCH, '--numstat', '-z', '--', literal(path)])).map(
    (entry) => {
      const [added, removed, ...name] = entry.split('\t');
      return { name: name.join('\t'), lines: added === '-' ? 'binary' : `+${added} -${removed}` };
    },
  );
  const guardOf = guardsIn(repo.cwd);
  const secret = counted.map(({ name }) => name).filter((name) => guardOf(name) === 'secret');
  const unsure = onDisk ? counted.map(({ name }) => name).filter((name) => repo.unfiltered.has(name)) : [];
  const excluded = [...secret, ...unsure].map((name) => `:(exclude,literal)${name}`);
  const text = await seen(repo, [...command, ...PATCH, '--patch', '--', literal(path), ...excluded]);
  const lean = text.replace(/^index [0-9a-f]+\.\.[0-9a-f]+.*\n/gm, '');
  return {
    files: counted.filter(({ name }) => !unsure.includes(name)).map(({ name, lines }) => `${name} ${lines}`),
    patches: lean.split(/\n(?=diff --git )/),
    foot: [
      ...(secret.length > 0 ? [`Not shown, as they may hold secrets: ${secret.join(', ')}`] : []),
      ...notCompared(unsure),
    ].join('\n'),
  };
}

async function contentAt(repo: Looking, commit: string, path: string): Promise<string> {
  if (guardsIn(repo.cwd)(path) === 'secret') throw new Problem(`${path} may hold secrets, and is not shown.`);
  const id = await askGit(['rev-parse', '--verify', '--quiet', `${commit}:./${path}`], repo);
  if (!id || (await askGit(['cat-file', '-t', id], repo)) === 'tree')
    throw new Problem(`That revision has no file ${path}.`);
  const [stdout = Buffer.alloc(0)] = await repo.look({ args: ['cat-file', 'blob', id] });
  return stdout.length === 0 ? `${path} is empty.` : (decodeText(stdout)?.text ?? `${path} is a binary file.`);
}
