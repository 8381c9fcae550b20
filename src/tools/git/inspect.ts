import { z } from 'zod';
import { guardOf } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { askGit, git, splitNul, tryGit } from '../../workspace/git.ts';
import { entryAt, resolveInside } from '../../workspace/paths.ts';
import { decodeText } from '../../workspace/text.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import { defineTool } from '../server.ts';
import { commitNamed, currentBranch, dirtyFiles, openRepository, type Repository } from './repository.ts';

const What = z.enum(['status', 'diff', 'log', 'show']);
/** `revision` is made of commit ids that git resolved, so that no word of the model's reaches it as an option. */
type Target = { revision?: string; path: string };

/** A plain patch whatever the user's settings, of the grant only, with no program of the repository's choosing run. */
const PATCH = ['--relative', '--no-renames', '--no-color', '--no-ext-diff', '--no-textconv', '--submodule=short'];
const HISTORY = ['--no-color', '--no-show-signature', '--date=short'];
const literal = (path: string): string => `:(literal)${path === '.' ? './' : path}`;

export const gitInspect = defineTool({
  name: 'git_inspect',
  description: 'Look at the git repository. target is a path or revision.',
  traits: {
    kind: 'read',
    verbs: ['Look at git', 'Looked at git'],
    subject: ['what'],
    paths: ['target'],
    revisions: ['target'],
    needs: 'repository',
    hooks: { both: { command: ['git', '{what}', '{target}'] } },
  },
  args: z.object({ what: What, target: z.string().max(1_000).optional() }),
  prepare: ({ what, target = '' }, { outputChars }, ws: Workspace) => ({
    intent: { kind: 'read', paths: ['.'] },
    async apply({ signal }) {
      const repo = await openRepository(ws.root, signal);
      const text = await inspect(repo, what, await readTarget(repo, target.trim()));
      if (text.length <= outputChars) return { text };
      const kept = text.slice(0, Math.max(0, outputChars - 100)).toWellFormed();
      return { text: `${kept}\n${CUT_MARK} ${text.length - kept.length} characters; give one path as the target]` };
    },
  }),
});

async function readTarget(repo: Repository, target: string): Promise<Target> {
  if (['', '--cached', '--staged'].includes(target)) return { path: '.' };
  const inside = (path: string): string => resolveInside(repo.cwd, path).relative;
  const [, name = '', file] = /^([^:]*)(?::(.*))?$/s.exec(target) ?? [];
  const [from = '', dots, to] = name.split(/(\.{2,3})/);
  const ids = await Promise.all((dots ? [from, to] : [from]).map((end) => commitNamed(repo, end || 'HEAD')));
  if (name !== '..' && ids.every((id) => id !== undefined))
    return { revision: ids.join(dots), path: inside(file || '.') };
  const { absolute, relative } = resolveInside(repo.cwd, target);
  const known = entryAt(absolute) || (await askGit(['rev-list', '-1', 'HEAD', '--', literal(relative)], repo));
  if (known || target === 'HEAD') return { path: known ? relative : '.' };
  throw new Problem(`"${target}" is no path and no revision here. Give one of them, with no options.`);
}

async function inspect(repo: Repository, what: z.infer<typeof What>, { revision, path }: Target): Promise<string> {
  const head = revision ?? (await commitNamed(repo, 'HEAD'));
  switch (what) {
    case 'status': {
      const lines = [...(await dirtyFiles(repo))].map(([file, code]) => `${code} ${file}`);
      return `On ${(await currentBranch(repo)) ?? 'a detached HEAD'}\n${lines.join('\n') || 'No changes.'}`;
    }
    case 'diff': {
      const base = head ?? (await git(['hash-object', '-t', 'tree', '--stdin'], repo));
      // Without this setting a diff rewrites the user's index.
      const changed = await patch(repo, ['-c', 'diff.autoRefreshIndex=false', 'diff', base], path);
      const added = splitNul(
        await git(['ls-files', '-z', '--others', '--exclude-standard', '--', literal(path)], repo),
      );
      const untracked = added.length > 0 && !revision?.includes('..') ? `Untracked: ${added.join(', ')}` : '';
      return `${changed}\n${untracked}`.trim() || 'No changes.';
    }
    case 'log': {
      const paths = path === '.' && repo.prefix === '' ? [] : [literal(path)];
      const log = head && (await git(['log', '-20', ...HISTORY, '--format=%h %ad %s', head, '--', ...paths], repo));
      return log || 'No commits yet.';
    }
    case 'show': {
      if (!head) return 'No commits yet.';
      if (head.includes('..')) throw new Problem('show takes one revision. Use diff or log for a range.');
      if (path !== '.') return contentAt(repo, head, path);
      const header = await git(['log', '-1', ...HISTORY, '--format=%h %ad %an%n%B', head, '--'], repo);
      const show = ['show', ...HISTORY, '--format=', '-m', '--first-parent', head];
      return `${header}\n${await patch(repo, show, path)}`.trim();
    }
  }
}

async function patch(repo: Repository, command: string[], path: string): Promise<string> {
  const names = splitNul(await git([...command, ...PATCH, '--name-only', '-z', '--', literal(path)], repo));
  const secret = names.filter((name) => guardOf(name) === 'secret');
  const excluded = secret.map((name) => `:(exclude,literal)${name}`);
  const text = await git([...command, ...PATCH, '--patch', '--', literal(path), ...excluded], repo);
  const lean = text.replace(/^index [0-9a-f]+\.\.[0-9a-f]+.*\n/gm, '');
  return secret.length > 0 ? `${lean}\nNot shown, as they may hold secrets: ${secret.join(', ')}` : lean;
}

async function contentAt(repo: Repository, commit: string, path: string): Promise<string> {
  if (guardOf(path) === 'secret') throw new Problem(`${path} may hold secrets, and is not shown.`);
  const { ok, stdout } = await tryGit(['cat-file', 'blob', `${commit}:./${path}`], repo);
  if (!ok) throw new Problem(`That revision has no file ${path}.`);
  return decodeText(stdout)?.text ?? `${path} is a binary file.`;
}
