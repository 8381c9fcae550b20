import { z } from 'zod';
import type { Commit } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK, type ToolResult } from '../../protocol/tools.ts';
import { askGit, git, joinNul, tryGit } from '../../workspace/git.ts';
import { entryAt, resolveEntry } from '../../workspace/paths.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool, type Tool } from '../server.ts';
import {
  commitNamed,
  currentBranch,
  dirtyFiles,
  failureOf,
  openRepository,
  type Repository,
  requireIdentity,
} from './repository.ts';

const PATHS_FROM_INPUT = ['--pathspec-from-file=-', '--pathspec-file-nul'];

export function gitCommit(ws: Workspace): Tool {
  return defineTool({
    name: 'git_commit',
    description: 'Commit the files that you changed, or only paths.',
    readOnly: false,
    args: z.object({
      message: z.string().trim().min(1).max(20_000),
      paths: z.array(z.string()).optional(),
      branch: z.string().trim().max(200).optional(),
    }),
    async prepare({ message, paths: named = [], branch: asked }, { changed, seconds, outputChars }) {
      if (message.includes('\0')) throw new Problem('A commit message cannot hold a NUL character.');
      const repo = await openRepository(ws.root);
      const dirty = await dirtyFiles(repo);
      const paths = choose(ws.root, named, changed, [...dirty.keys()]);
      await requireIdentity(repo);
      const branch = asked && asked !== (await currentBranch(repo)) ? await checkBranch(repo, asked) : undefined;
      return {
        intent: { kind: 'commit', message, paths, ...(branch && { branch }) },
        async apply({ signal, report }): Promise<ToolResult> {
          const untracked = paths.filter((path) => dirty.get(path) === '??');
          const before = await commitNamed(repo, 'HEAD');
          const undo: (() => Promise<unknown>)[] = [];
          try {
            if (branch) undo.push(await moveTo(repo, branch));
            if (untracked.length > 0) undo.push(await announce(repo, untracked));
            // `--only` builds the commit in an index of its own, so that what the user staged stays staged.
            const args = [
              'commit',
              '--quiet',
              '--only',
              '--cleanup=whitespace',
              `--message=${message}`,
              ...PATHS_FROM_INPUT,
            ];
            const failure = await failureOf({ ...repo, signal, stdin: pathspecs(paths) }, args, {
              seconds,
              onOutput: report,
            });
            if (failure && before === (await commitNamed(repo, 'HEAD'))) {
              return {
                text: `Git or one of its hooks refused the commit:\n${tail(failure, outputChars)}`,
                failed: true,
              };
            }
            const commit = await lastCommit(repo);
            return { text: `Committed ${commit.id.slice(0, 7)} on ${commit.branch}.`, commit };
          } finally {
            if (before === (await commitNamed(repo, 'HEAD'))) for (const step of undo.reverse()) await step();
          }
        },
      };
    },
  });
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
async function announce(repo: Repository, paths: string[]): Promise<() => Promise<unknown>> {
  await git(['add', '--intent-to-add', ...PATHS_FROM_INPUT], { ...repo, stdin: pathspecs(paths) });
  return () => git(['update-index', '--force-remove', '-z', '--stdin'], { ...repo, stdin: joinNul(paths) });
}

export async function lastCommit(repo: Repository): Promise<Commit> {
  const [id = '', subject = ''] = (await git(['log', '-1', '--no-show-signature', '--format=%H%n%s'], repo)).split(
    '\n',
  );
  return { id, subject, branch: (await currentBranch(repo)) ?? 'HEAD' };
}

const pathspecs = (paths: string[]): string => joinNul(paths.map((path) => `:(literal)${path}`));

function tail(output: string, chars: number): string {
  const room = Math.max(chars - 100, 100);
  return output.length <= room ? output : `${CUT_MARK} the start]\n${output.slice(-room).toWellFormed()}`;
}
