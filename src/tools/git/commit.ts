import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import type { CallContext, ToolResult } from '../../protocol/tools.ts';
import { textIn } from '../../system/files.ts';
import { askGit, commitHooks, git, type Operation, operationIn, splitNul, tryGit } from '../../workspace/git.ts';
import { entryAt, resolveEntry } from '../../workspace/paths.ts';
import { capOutput, defineTool, type Running } from '../server.ts';
import {
  commitNamed,
  currentBranch,
  dirtyFiles,
  type GitSite,
  lastCommit,
  openRepository,
  type Repository,
  requireIdentity,
} from './repository.ts';
import { isSettingOn, outsideBecause, SIGNING } from './route.ts';
import { runSteps, type Step } from './steps.ts';

const FILES_NAMED = 20;

export const gitCommit = defineTool({
  name: 'git_commit',
  description: 'Commit the files that you changed, or only paths, or what is staged. branch creates a new branch.',
  traits: {
    intent: 'commit',
    verbs: ['Commit', 'Committed'],
    subject: ['message'],
    paths: ['paths'],
    hooks: { both: { command: ['git', 'commit', '-m', '{message}'] } },
  },
  args: z.object({
    message: z.string().trim().min(1).max(20_000),
    paths: z.array(z.string()).optional(),
    staged: z.boolean().optional(),
    branch: z.string().trim().max(200).optional(),
  }),
  async prepare({ message, paths: named = [], staged = false, branch: asked }, context, site: GitSite) {
    if (message.includes('\0')) throw new Problem('A commit message cannot hold a NUL character.');
    if (staged && named.length > 0) throw new Problem('Give paths or staged, not both.');
    const own = await ownFiles(site.root, context);
    const places = named.map((path) => resolveEntry(site.root, path).relative);
    const { folder, others } = await repositoryFor(site.root, places.length > 0 ? places : own);
    const within = (paths: string[]): string[] =>
      paths.map((path) => posix.relative(folder, path)).filter((path) => !path.startsWith('../'));
    const repo = await openRepository(join(site.root, folder));
    const wanted = { named: within(places).map((path) => path || '.'), own: within(own), staged };
    const choice = await choose(repo, wanted);
    await requireIdentity(repo);
    const branch = asked && asked !== (await currentBranch(repo)) ? await checkBranch(repo, asked) : undefined;
    if (branch && choice.finishes) throw new Problem(`A ${choice.finishes} ends on its own branch. Leave branch out.`);
    const outside = await whyOutside(repo, site);
    const paths = choice.paths.map((path) => posix.join(folder, path));
    const order = { ...choice, message, branch, others, confined: !outside };
    return {
      intent: { kind: 'commit', message, paths, ...(branch && { branch }), ...(outside && { outside }) },
      apply: (running) => commit(repo, order, site, context, running),
    };
  },
});

/** A file that is back as it began is the task's work only where the task has committed it in between. */
async function ownFiles(cwd: string, { changed, restored = [], commits = [] }: CallContext): Promise<string[]> {
  if (restored.length === 0 || commits.length === 0) return changed;
  const list = [
    'log',
    '--no-walk',
    '--ignore-missing',
    '--no-show-signature',
    '--format=',
    '--relative',
    '--no-renames',
  ];
  const committed = new Set(splitNul((await askGit([...list, '--name-only', '-z', ...commits, '--'], { cwd })) ?? ''));
  return [...changed, ...restored.filter((path) => committed.has(path))];
}

async function whyOutside({ cwd }: Repository, { shell }: GitSite): Promise<string | undefined> {
  if (await isSettingOn(cwd, 'commit.gpgsign')) return outsideBecause('git commit', SIGNING);
  if ((await commitHooks(cwd)).length === 0 || (await shell?.sandbox())?.available) return undefined;
  return "There is no sandbox here, so git's hooks run with all your rights.";
}

/** A commit is in one repository: the folder's own, unless all that is left to commit is in a nested one. */
async function repositoryFor(root: string, paths: string[]): Promise<{ folder: string; others: string[] }> {
  const nearest = (path: string): string => {
    const folder = posix.dirname(path);
    return folder === '.' || existsSync(join(root, folder, '.git')) ? folder : nearest(folder);
  };
  const groups = Map.groupBy(paths, nearest);
  if ([...groups.keys()].every((folder) => folder === '.')) return { folder: '.', others: [] };
  const pending: string[] = [];
  for (const [folder, files] of groups) {
    const dirty = await openRepository(join(root, folder)).then(dirtyFiles, () => new Map<string, string>());
    if (files.some((file) => dirty.has(posix.relative(folder, file)))) pending.push(folder);
  }
  const [folder = '.', ...others] = pending.sort((a, b) => Number(b === '.') - Number(a === '.'));
  return { folder, others };
}

type Wanted = { named: string[]; own: string[]; staged: boolean };
/** `paths` are all that the commit is of, and `adding` those that git must first be told of. */
type Choice = { paths: string[]; adding: string[]; whole: boolean; finishes?: Operation };

async function choose(repo: Repository, wanted: Wanted): Promise<Choice> {
  const dirty = await dirtyFiles(repo);
  const operation = await operationIn(repo.folders);
  if (operation) return finishing(repo, operation, wanted, dirty);
  if (wanted.staged) {
    const paths = [...dirty].flatMap(([path, code]) => (/^[^ ?]/.test(code) ? path : []));
    const all = splitNul(await git(['diff', '--cached', '--no-relative', '--no-renames', '--name-only', '-z'], repo));
    const beyond = all.find((path) => !path.startsWith(repo.prefix));
    if (beyond) throw new Problem(`Not committed: ${beyond}, outside this folder, is staged too.`);
    if (paths.length === 0) throw new Problem('Nothing is staged.');
    return { paths, adding: [], whole: true };
  }
  const paths = filesMeant(repo, wanted, dirty);
  if (paths.length > 0) return { paths, adding: paths.filter((path) => dirty.get(path) === '??'), whole: false };
  const anyStaged = [...dirty.values()].some((code) => /^[^ ?]/.test(code)) ? ', or with staged' : '';
  const listed = [...dirty.keys()].slice(0, 10).join(', ');
  const others = listed && ` Other changes are taken only when named in paths${anyStaged}: ${listed}`;
  throw new Problem(`Nothing to commit: the files are already committed, unchanged or ignored.${others}`);
}

/** A file that is named is taken. A folder, like the default, stands only for the task's own files in it. */
function filesMeant({ cwd }: Repository, { named, own }: Wanted, dirty: Map<string, string>): string[] {
  const [files, changed] = [[...dirty.keys()], new Set(own)];
  const places = named.length > 0 ? named : ['.'];
  const takes = (place: string, file: string): boolean =>
    place === file || (changed.has(file) && (place === '.' || file.startsWith(`${place}/`)));
  const missing = places.find((place) => !entryAt(join(cwd, place)) && !files.some((file) => takes(place, file)));
  if (missing) throw new Problem(`There is no file ${missing}.`);
  return files.filter((file) => places.some((place) => takes(place, file))).sort();
}

const MARKER = /^(<{7}|>{7})( |\r?$)/m;

/**
 * Any commit ends the operation that is in progress, which may be the user's. So one is made only where the task has
 * worked on the conflict, or names its files.
 */
async function finishing(
  repo: Repository,
  operation: Operation,
  wanted: Wanted,
  dirty: Map<string, string>,
): Promise<Choice> {
  const listed = async (which: string): Promise<string[]> => [
    ...new Set(
      splitNul(await git(['ls-files', which, '-z'], repo)).map((entry) => entry.slice(entry.indexOf('\t') + 1)),
    ),
  ];
  const unmerged = await listed('--unmerged');
  const conflicted = [...unmerged, ...(await listed('--resolve-undo'))];
  const worked = new Set([...wanted.own, ...wanted.named]);
  if (operation === 'am' || !conflicted.some((path) => worked.has(path))) {
    throw new Problem(
      `Not committed: a ${operation} is in progress, and this commit is not the resolving of its conflict. Tell the user, or if you were asked to end it, run git ${operation} --continue.`,
    );
  }
  const adding = wanted.staged ? [] : filesMeant(repo, wanted, dirty);
  const open = conflicted.filter((path) =>
    adding.includes(path) || !unmerged.includes(path) ? MARKER.test(textIn(join(repo.cwd, path))) : true,
  );
  if (open.length > 0) {
    throw new Problem(
      `Not committed: the ${operation} still has conflicts in ${open.slice(0, 10).join(', ')}. Resolve each, then git add it or name it in paths.`,
    );
  }
  const paths = [...new Set([...adding, ...conflicted])].sort();
  return { paths, adding: adding.filter((path) => dirty.get(path) !== 'D '), whole: true, finishes: operation };
}

/** Switching to a branch that is elsewhere would rewrite files that nobody was shown. */
async function checkBranch(repo: Repository, branch: string): Promise<string> {
  const valid =
    !/^[-@]|^HEAD$|\p{Cc}/u.test(branch) && (await tryGit(['check-ref-format', `refs/heads/${branch}`], repo)).ok;
  if (!valid) throw new Problem(`"${branch}" is not a valid branch name.`);
  const tip = await commitNamed(repo, `refs/heads/${branch}`);
  if (tip && tip !== (await commitNamed(repo, 'HEAD'))) {
    throw new Problem(`The branch ${branch} exists and holds other commits. Leave branch out, or give a new name.`);
  }
  return branch;
}

type Order = Choice & { message: string; branch: string | undefined; others: string[]; confined: boolean };

async function commit(
  repo: Repository,
  order: Order,
  site: GitSite,
  context: CallContext,
  running: Running,
): Promise<ToolResult> {
  const { paths, adding, whole, finishes, message, branch } = order;
  const from = await currentBranch(repo);
  const isNew = branch && !(await commitNamed(repo, `refs/heads/${branch}`));
  const args = [
    'commit',
    '--quiet',
    '--cleanup=whitespace',
    `--message=${message}`,
    ...(await authorOf(repo, finishes)),
  ];
  const steps: Step[] = [
    ...(branch ? [{ args: ['switch', '--quiet', isNew ? `--create=${branch}` : branch] }] : []),
    // `--only` builds the commit in an index of its own, so that what the user staged stays staged.
    ...(adding.length > 0 ? [{ args: ['add', whole ? '--all' : '--intent-to-add'], paths: adding }] : []),
    whole ? { args } : { args: [...args, '--only'], paths },
  ];
  const shell = order.confined && (await site.shell?.sandbox())?.available ? site.shell : undefined;
  const failure = await runSteps(repo, steps, shell, context, running);
  if (failure) {
    const text = `Git or one of its hooks refused the commit:\n${failure.output}`;
    const shown = capOutput(text, context.outputBytes, site.outputs.keep, site.blobs);
    return { ...shown, ...failure.sandbox, failed: true };
  }
  const made = await lastCommit(repo);
  const goesOn = finishes && (finishes === 'rebase' || existsSync(join(repo.folders.own, 'sequencer')));
  const sentences = [
    `Committed ${made.id.slice(0, 7)} on ${made.branch}${isNew && from ? `, a new branch from ${from}` : ''}.`,
    `Files: ${paths.slice(0, FILES_NAMED).join(', ')}${paths.length > FILES_NAMED ? ` and ${paths.length - FILES_NAMED} more` : ''}.`,
    repo.cwd !== site.root && `That is in the repository ${posix.relative(site.root, repo.cwd)}.`,
    finishes && (goesOn ? `Go on with git ${finishes} --continue.` : `That ends the ${finishes}.`),
    order.others.length > 0 &&
      `Files in the repository ${order.others.join(' and ')} are left: commit again for those.`,
  ];
  return { text: sentences.filter(Boolean).join(' '), commit: made };
}

/** A commit that is being rebased stays its author's. Git sees to that itself in a cherry-pick. */
async function authorOf(repo: Repository, finishes: Operation | undefined): Promise<string[]> {
  if (finishes !== 'rebase') return [];
  const format = '--format=--author=%an <%ae>%n--date=%aI';
  return (await askGit(['log', '-1', '--no-show-signature', format, 'REBASE_HEAD', '--'], repo))?.split('\n') ?? [];
}
