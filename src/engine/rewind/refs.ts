/** Puts git's branches, tags and stashes back by the journal. No file in the folder changes, and no hook runs. */
import { join } from 'node:path';
import type { EventOf } from '../../protocol/events.ts';
import type { RefMove } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import type { RefPlan } from '../../protocol/rewind.ts';
import { askGit, git, gitFoldersOf, NO_HOOKS, operationIn, splitLines, tryGit } from '../../workspace/git.ts';
import { isId, ON_BRANCH, type Refs, readRefs, STASH } from '../../workspace/refs.ts';

const REASON = ['-m', 'junior: rewind'];

export async function planRefs(root: string, entries: EventOf<'refs.moved'>[]): Promise<RefPlan> {
  const plan: RefPlan = { moves: [], kept: [] };
  const steps = entries.flatMap(({ moves }) => moves);
  for (const [repository, own] of Map.groupBy(steps, (move) => move.repository)) {
    const { moves, kept } = await planRepository(join(root, repository), own);
    plan.moves.push(...moves);
    plan.kept.push(...kept);
  }
  const folders = plan.kept.length === 0 ? await gitFoldersOf(root) : undefined;
  const operation = folders && (await operationIn(folders));
  if (operation)
    plan.warning = `A ${operation} is in progress, and a rewind does not end it. "git ${operation} --abort" does.`;
  return plan;
}

async function planRepository(cwd: string, steps: RefMove[]): Promise<RefPlan> {
  const [folders, state] = await Promise.all([gitFoldersOf(cwd), readRefs(cwd)]);
  if (!folders || !state) return { moves: [], kept: [] };
  const { refs } = state;
  const worktrees = splitLines(await askGit(['worktree', 'list', '--porcelain'], { cwd }));
  const elsewhere = (ref: string): boolean => worktrees.includes(`branch ${ref}`) && refs.HEAD !== ON_BRANCH + ref;
  const plan: RefPlan = { moves: [], kept: [] };
  const keep = (why: string, which: (move: RefMove) => boolean): void => {
    plan.kept.push(...plan.moves.filter(which).map((move) => ({ move, why })));
    plan.moves = plan.moves.filter((move) => !which(move));
  };

  for (const [ref, own] of Map.groupBy(steps, (step) => step.ref)) {
    const [first, last] = [own[0], own.at(-1)];
    const now = refs[ref] ?? null;
    if (!first || !last || first.before === last.after || first.before === now) continue;
    const move = { ...first, before: now, after: first.before };
    const mixed = own.some((step, at) => at > 0 && step.before !== own[at - 1]?.after);
    const gone = isId(move.after) && !(await tryGit(['cat-file', '-e', move.after], { cwd })).ok;
    if (now !== last.after || mixed) plan.kept.push({ move, why: 'It was also moved outside this chat.' });
    else if (gone) plan.kept.push({ move, why: 'Git no longer has that commit.' });
    else if (elsewhere(ref === 'HEAD' ? branchOf(move.after) : ref))
      plan.kept.push({ move, why: 'Another worktree is on that branch.' });
    else plan.moves.push(move);
  }

  const operation = await operationIn(folders);
  if (operation) keep(`A ${operation} is in progress: run "git ${operation} --abort" first.`, () => true);
  // HEAD may be on a branch that does not exist only in a repository that has none.
  const hasBranches = Object.keys(moved(refs, plan.moves)).some((ref) => ref.startsWith('refs/heads/'));
  const lacksHead = (): boolean => hasBranches && state.head !== undefined && !commitOf(moved(refs, plan.moves));
  if (lacksHead()) keep('That branch no longer exists.', ({ ref }) => ref === 'HEAD');
  if (lacksHead()) keep('It is checked out.', ({ ref }) => ref === branchOf(refs.HEAD));
  if (!(await moveIndex(cwd, refs, plan.moves, ['--dry-run'])))
    keep('Staged changes are in the way: commit or unstage them first.', () => true);
  return plan;
}

const branchOf = (head: string | null | undefined): string => head?.slice(ON_BRANCH.length) ?? '';
const commitOf = (refs: Refs): string | undefined => (isId(refs.HEAD ?? null) ? refs.HEAD : refs[branchOf(refs.HEAD)]);

function moved(refs: Refs, moves: RefMove[]): Refs {
  const all = { ...refs, ...Object.fromEntries(moves.map(({ ref, after }) => [ref, after])) };
  return Object.fromEntries(Object.entries(all).flatMap(([ref, value]) => (value ? [[ref, value]] : [])));
}

/** As a switch would, so what is staged in other files stays staged. */
async function moveIndex(cwd: string, refs: Refs, moves: RefMove[], flags: string[] = []): Promise<boolean> {
  const [from, to] = [commitOf(refs), commitOf(moved(refs, moves))];
  if (from === to) return true;
  const empty = await git(['hash-object', '-t', 'tree', '--stdin'], { cwd });
  const args = ['read-tree', '-m', '-i', '--no-recurse-submodules', ...flags, from ?? empty, to ?? empty];
  return (await tryGit([...NO_HOOKS, ...args], { cwd })).ok;
}

/** `record` is told of each move that is made, also where a later one fails. */
export async function moveRefs(root: string, all: RefMove[], record: (move: RefMove) => void): Promise<void> {
  for (const [repository, moves] of Map.groupBy(all, (move) => move.repository)) {
    const cwd = join(root, repository);
    const run = (args: string[]): Promise<string> => git([...NO_HOOKS, ...args], { cwd });
    const { refs = {} } = (await readRefs(cwd)) ?? {};
    if (!(await moveIndex(cwd, refs, moves)))
      throw new Problem("Git's index is locked, or has staged changes in the way.");
    // Deletions come first, since the branches `a` and `a/b` cannot both exist.
    for (const move of moves.toSorted((a, b) => Number(a.after !== null) - Number(b.after !== null))) {
      const { ref, before, after } = move;
      if (ref.startsWith(STASH)) {
        const at = splitLines(await askGit(['rev-list', '--walk-reflogs', 'refs/stash', '--'], { cwd })).indexOf(
          before ?? '',
        );
        if (after)
          await run([
            'stash',
            'store',
            '-m',
            await run(['log', '-1', '--no-show-signature', '--format=%s', after]),
            after,
          ]);
        else if (at >= 0) await run(['stash', 'drop', `stash@{${at}}`]);
      } else if (ref === 'HEAD' && !isId(after)) await run(['symbolic-ref', ...REASON, ref, branchOf(after)]);
      else if (ref === 'HEAD') await run(['update-ref', ...REASON, '--no-deref', ref, `${after}`]);
      else await run(['update-ref', ...REASON, ...(after ? [ref, after] : ['-d', ref]), before ?? '']);
      record(move);
    }
  }
}
