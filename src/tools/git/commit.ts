import { z } from 'zod';
import { Problem } from '../../protocol/problem.ts';
import type { CallContext, ToolResult } from '../../protocol/tools.ts';
import { askGit, git, joinNul, tryGit } from '../../workspace/git.ts';
import { entryAt, resolveEntry } from '../../workspace/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { capOutput, defineTool, type Running } from '../server.ts';
import {
  commitNamed,
  currentBranch,
  dirtyFiles,
  failureOf,
  lastCommit,
  openRepository,
  pathspecInput,
  type Repository,
  requireIdentity,
} from './repository.ts';

export const gitCommit = defineTool({
  name: 'git_commit',
  description: 'Commit the files that you changed, or only paths.',
  traits: {
    kind: 'commit',
    verbs: ['Commit', 'Committed'],
    subject: ['message'],
    paths: ['paths'],
    hooks: { both: { command: ['git', 'commit', '-m', '{message}'] } },
  },
  args: z.object({
    message: z.string().trim().min(1).max(20_000),
    paths: z.array(z.string()).optional(),
    branch: z.string().trim().max(200).optional(),
  }),
  async prepare({ message, paths: named = [], branch: asked }, context, ws: Workspace) {
    if (message.includes('\0')) throw new Problem('A commit message cannot hold a NUL character.');
    const repo = await openRepository(ws.root);
    const dirty = await dirtyFiles(repo);
    const paths = choose(ws.root, named, context.changed, [...dirty.keys()]);
    const untracked = paths.filter((path) => dirty.get(path) === '??');
    await requireIdentity(repo);
    const branch = asked && asked !== (await currentBranch(repo)) ? await checkBranch(repo, asked) : undefined;
    return {
      intent: { kind: 'commit', message, paths, ...(branch && { branch }) },
      apply: (running) => commit(repo, { message, paths, branch, untracked }, context, running),
    };
  },
});

type Order = { message: string; paths: string[]; untracked: string[]; branch: string | undefined };

/** A commit that fails or is stopped leaves the index and the branches as they were. */
async function commit(
  repo: Repository,
  order: Order,
  context: CallContext,
  { signal, report }: Running,
): Promise<ToolResult> {
  const before = await commitNamed(repo, 'HEAD');
  const landed = async (): Promise<boolean> => before !== (await commitNamed(repo, 'HEAD'));
  const undo: (() => Promise<unknown>)[] = [];
  try {
    if (order.branch) undo.push(await moveTo(repo, order.branch));
    if (order.untracked.length > 0) undo.push(await intendToAdd(repo, order.untracked));
    const { flags, stdin } = pathspecInput(order.paths);
    // `--only` builds the commit in an index of its own, so that what the user staged stays staged.
    const args = ['commit', '--quiet', '--only', '--cleanup=whitespace', `--message=${order.message}`, ...flags];
    const failure = await failureOf({ ...repo, signal, stdin }, args, { seconds: context.seconds, onOutput: report });
    if (failure && !(await landed())) {
      const text = `Git or one of its hooks refused the commit:\n${failure}`;
      return { ...capOutput(text, context.outputChars, 'Fix what is shown first.'), failed: true };
    }
    const made = await lastCommit(repo);
    return { text: `Committed ${made.id.slice(0, 7)} on ${made.branch}.`, commit: made };
  } finally {
    if (!(await landed())) for (const step of undo.reverse()) await step();
  }
}

/** A file that is named is taken. A folder, like the default, stands only for the task's own files in it. */
function choose(root: string, named: string[], changed: string[], dirty: string[]): string[] {
  const own = new Set(changed);
  const places = (named.length > 0 ? named : ['.']).map((path) => resolveEntry(root, path));
  const takes = (relative: string, file: string): boolean =>
    relative === file || (own.has(file) && (relative === '.' || file.startsWith(`${relative}/`)));
  for (const { absolute, relative } of places) {
    if (!entryAt(absolute) && !dirty.some((file) => takes(relative, file)))
      throw new Problem(`There is no file ${relative}.`);
  }
  const paths = dirty.filter((file) => places.some(({ relative }) => takes(relative, file))).sort();
  if (paths.length > 0) return paths;
  const others =
    dirty.length > 0
      ? ` The user's own changes are taken only when named in paths: ${dirty.slice(0, 10).join(', ')}`
      : '';
  throw new Problem(`Nothing to commit: the files are already committed, unchanged or ignored.${others}`);
}

/** Switching to a branch that is elsewhere would rewrite files behind the journal's back. */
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

/** Returns the way back. */
async function moveTo(repo: Repository, branch: string): Promise<() => Promise<void>> {
  const previous = await askGit(['symbolic-ref', '--quiet', 'HEAD'], repo);
  const head = await commitNamed(repo, 'HEAD');
  const existed = await commitNamed(repo, `refs/heads/${branch}`);
  await git(['switch', '--quiet', existed ? branch : `--create=${branch}`], repo);
  return async () => {
    await git(previous ? ['symbolic-ref', 'HEAD', previous] : ['update-ref', '--no-deref', 'HEAD', `${head}`], repo);
    if (!existed) await git(['update-ref', '-d', `refs/heads/${branch}`], repo);
  };
}

/** `commit --only` takes just the files that the index knows of. Returns the way back. */
async function intendToAdd(repo: Repository, paths: string[]): Promise<() => Promise<unknown>> {
  const { flags, stdin } = pathspecInput(paths);
  await git(['add', '--intent-to-add', ...flags], { ...repo, stdin });
  return () => git(['update-index', '--force-remove', '-z', '--stdin'], { ...repo, stdin: joinNul(paths) });
}
