import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import type { CallContext, ToolResult } from '../../protocol/tools.ts';
import { askGit, joinNul, type Operation, tryGit } from '../../workspace/git.ts';
import { resolveEntry } from '../../workspace/paths.ts';
import { capOutput, defineTool } from '../server.ts';
import { type Choice, choose, listOf } from './choice.ts';
import { routeOfCommit } from './leaving.ts';
import { dirtyFiles, type Looking, openLooking } from './look.ts';
import {
  commitNamed,
  currentBranch,
  type GitSite,
  lastCommit,
  type Repository,
  repositoryAt,
  requireIdentity,
} from './repository.ts';
import { runSteps, type Step, type StepTerms } from './steps.ts';

export const gitCommit = defineTool({
  name: 'git_commit',
  description: 'Commit your changes, only paths, or what is staged. branch starts a new one.',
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
    const { changed, unsure = [], journal = { steps: [], since: Date.now() } } = context;
    const open = async (folder: string): Promise<Looking> => {
      const opened = await openLooking(join(site.root, folder), site.shell, context);
      if (await repositoryAt(site.root, opened.cwd)) return opened;
      throw new Problem(`Not committed: ${folder} belongs to a repository outside this folder.`);
    };
    const places = named.map((path) => resolveEntry(site.root, path).relative);
    const { folder, others } = await repositoryFor(site.root, places.length > 0 ? places : changed, open);
    const within = (paths: string[]): string[] =>
      paths.map((path) => posix.relative(folder, path)).filter((path) => !path.startsWith('../'));
    const steps = journal.steps.flatMap((step) => within([step.path]).map((path) => ({ ...step, path })));
    const repo = await open(folder);
    const choice = await choose(repo, {
      named: within(places).map((path) => path || '.'),
      own: within(changed),
      unsure: within(unsure),
      staged,
      journal: { ...journal, steps },
      blobs: site.blobs,
    });
    await requireIdentity(repo);
    const branch = asked && asked !== (await currentBranch(repo)) ? await checkBranch(repo, asked) : undefined;
    if (branch && choice.finishes) throw new Problem(`A ${choice.finishes} ends on its own branch. Leave branch out.`);
    const { shell, signer, leaving } = await routeOfCommit(repo, site.root, site.shell);
    const paths = choice.paths.map((path) => posix.join(folder, path));
    const order = { ...choice, message, branch, others };
    return {
      intent: { kind: 'commit', message, paths, ...(branch && { branch }), ...leaving },
      apply: ({ signal, report }) =>
        commit({ ...repo, signal }, order, site, { ...context, discard: false, shell, signer, onOutput: report }),
    };
  },
});

/** A commit is in one repository: the folder's own, unless all that is left to commit is in a nested one. */
async function repositoryFor(
  root: string,
  paths: string[],
  open: (folder: string) => Promise<Looking>,
): Promise<{ folder: string; others: string[] }> {
  const nearest = (path: string): string => {
    const folder = posix.dirname(path);
    return folder === '.' || existsSync(join(root, folder, '.git')) ? folder : nearest(folder);
  };
  const groups = Map.groupBy(paths, nearest);
  if ([...groups.keys()].every((folder) => folder === '.')) return { folder: '.', others: [] };
  const pending: string[] = [];
  for (const [folder, files] of groups) {
    const dirty = await open(folder).then(dirtyFiles, () => new Map<string, string>());
    if (files.some((file) => dirty.has(posix.relative(folder, file)))) pending.push(folder);
  }
  const [folder = '.', ...others] = pending.sort((a, b) => Number(b === '.') - Number(a === '.'));
  return { folder, others };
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

type Order = Choice & { message: string; branch: string | undefined; others: string[] };

async function commit(
  repo: Repository,
  order: Order,
  site: GitSite,
  terms: CallContext & StepTerms,
): Promise<ToolResult> {
  const { paths, finishes, message, branch, parts } = order;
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
    ...(parts.size > 0 ? await partSteps(repo, order, args) : wholeSteps(order, args)),
  ];
  const { failure } = await runSteps(repo, steps, terms);
  if (failure) {
    const text = `Git or one of its hooks refused the commit:\n${failure.output}`;
    const shown = capOutput(text, terms.outputBytes, site.outputs.keep, site.blobs);
    return { ...shown, ...failure.sandbox, failed: true };
  }
  const made = await lastCommit(repo);
  // A hook that stages a file takes all of it.
  const ids = await Promise.all(order.shared.map((path) => askGit(['rev-parse', `HEAD:./${path}`], repo)));
  const shared = order.shared.filter((path, at) => parts.get(path)?.head.id === ids[at]);
  const goesOn = finishes && (finishes === 'rebase' || existsSync(join(repo.folders.own, 'sequencer')));
  const sentences = [
    `Committed ${made.id.slice(0, 7)} on ${made.branch}${isNew && from ? `, a new branch from ${from}` : ''}.`,
    `Files: ${listOf(paths)}.`,
    shared.length > 0 && `Changes in ${listOf(shared)} that are not yours stay uncommitted.`,
    order.leftOut,
    repo.cwd !== site.root && `That is in the repository ${posix.relative(site.root, repo.cwd)}.`,
    finishes && (goesOn ? `Go on with git ${finishes} --continue.` : `That ends the ${finishes}.`),
    order.others.length > 0 &&
      `Files in the repository ${order.others.join(' and ')} are left: commit again for those.`,
  ];
  return { text: sentences.filter(Boolean).join(' '), commit: made };
}

/** `--only` builds the commit in an index of its own, so that what the user staged stays staged. */
function wholeSteps({ paths, adding, whole }: Choice, args: string[]): Step[] {
  return [
    ...(adding.length > 0 ? [{ args: ['add', whole ? '--all' : '--intent-to-add'], paths: adding }] : []),
    whole ? { args } : { args: [...args, '--only'], paths },
  ];
}

/** As `--only` does, where some files are not taken as they are on disk. */
async function partSteps(repo: Repository, { paths, parts }: Choice, args: string[]): Promise<Step[]> {
  const heads = [...parts].map(([path, { head }]) => ({ path, ...head }));
  const staged = [...parts].flatMap(([path, { index }]) => (index ? { path, ...index } : []));
  const entering = (files: typeof heads): Step => ({
    args: ['update-index', '-z', '--index-info'],
    stdin: joinNul(files.map(({ mode, id, path }) => `${mode} ${id}\t${repo.prefix}${path}`)),
  });
  const entire = joinNul(paths.filter((path) => !parts.has(path)));
  return [
    ...[...heads, ...staged].map(({ bytes }) => ({ args: ['hash-object', '-w', '--no-filters'], file: bytes })),
    {
      args: ['read-tree', ...((await commitNamed(repo, 'HEAD')) ? ['--reset', '-i', 'HEAD'] : ['--empty'])],
      aside: true,
    },
    { args: ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], stdin: entire, aside: true },
    { ...entering(heads), aside: true },
    { args, aside: true },
    { args: ['reset', '--quiet'], paths },
    entering(staged),
  ];
}

/** A commit that is being rebased stays its author's. Git sees to that itself in a cherry-pick. */
async function authorOf(repo: Repository, finishes: Operation | undefined): Promise<string[]> {
  if (finishes !== 'rebase') return [];
  const format = '--format=--author=%an <%ae>%n--date=%aI';
  return (await askGit(['log', '-1', '--no-show-signature', format, 'REBASE_HEAD', '--'], repo))?.split('\n') ?? [];
}
