/**
 * Git in a command line. The line runs in the sandbox like any other, with the git folder read-only. Its `git` is a
 * function that asks Junior what to do, with the words as the shell has expanded them. An everyday command gets a
 * stand-in, which is landed before the line goes on.
 */
import { existsSync, mkdirSync, readdirSync, realpathSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, Problem, unlessFailed } from '../../protocol/problem.ts';
import { isInside, temporaryFolder } from '../../system/files.ts';
import { posixShell, quote } from '../../system/processes/program.ts';
import type { Shell, ShellRan, ShellRun } from '../../system/processes/shell.ts';
import { type GitFolders, gitFoldersOf, tryGit } from '../../workspace/git.ts';
import { type GitCommand, insteadOf, isEveryday, readGitCommand } from './command.ts';
import { differs, land } from './landing.ts';
import { mentionsGit, NOT_YET, needOf, WRAPPERS } from './route.ts';
import { makeStandIn, readHeld, type Setting, type StandIn, waitForIndex } from './stand-in.ts';

type Site = { shell: Shell; root: string };

/** Runs any line. Those without git pass straight through. */
export async function runWithGit({ shell, root }: Site, line: string, options: ShellRun): Promise<ShellRan> {
  if (!mentionsGit(line)) return shell.run(line, options);
  if (options.unsandboxed) return shell.run(line, { ...options, env: { GIT_EDITOR: 'true', ...options.env } });
  const folder = temporaryFolder('git');
  const desk = openDesk(folder.path, root, options);
  try {
    const despite = [join(folder.path, 'open')];
    return await shell.run(`. ${quote(join(folder.path, 'start'))}; ${line}`, { ...options, despite });
  } finally {
    await desk.close().finally(folder.remove);
  }
}

/**
 * The sandbox can write only in `open`, where it leaves questions: the line's first folder, the command's, and its words, each ended by a
 * NUL. An answer is shell code. Junior writes nothing there by path, as any name could be a link.
 */
function scriptsFor(desk: string): Record<string, string> {
  const bin = quote(join(desk, 'bin'));
  return {
    start: [
      'export JUNIOR_START=$(pwd -P)',
      `git() { ${bin}/git "$@"; }`,
      ...WRAPPERS.map(
        (name) =>
          `${name}() { case " $* " in *" git "*) PATH=${bin}:$PATH command ${name} "$@";; *) command ${name} "$@";; esac; }`,
      ),
    ].join('\n'),
    'bin/git': `#!${posixShell()}
desk=${quote(desk)}; id=$$-$RANDOM; PATH=\${PATH#${bin}:}
ask() {
  local kind=$1; shift
  printf '%s\\0' "$JUNIOR_START" "$(pwd -P)" "$@" > "$desk/open/$id.draft" && mv "$desk/open/$id.draft" "$desk/open/$id.$kind" || exit
  until [ -e "$desk/answers/$id.$kind" ]; do sleep 0.005; done
  . "$desk/answers/$id.$kind"
}
[ -z "$GIT_DIR" ] || exec git "$@"
ask begin "$@"
for name in GIT_EDITOR GIT_SEQUENCE_EDITOR; do [ "\${!name}" != false ] || unset $name; done
{ GIT_DIR=$own git "$@" 2>&1 >&3 3>&- | tee "$desk/open/$id.errors" >&2; code=\${PIPESTATUS[0]}; } 3>&1
ask end
exit $code
`,
  };
}

const PASS = 'exec git "$@"';

function openDesk(
  desk: string,
  root: string,
  { cwd: start = root, discard = false }: ShellRun,
): { close(): Promise<void> } {
  for (const name of ['open', 'answers', 'bin', 'closed']) mkdirSync(join(desk, name));
  for (const [name, text] of Object.entries(scriptsFor(desk))) writeFileSync(join(desk, name), text, { mode: 0o700 });
  const standIns = new Map<string, { standIn: StandIn; command: GitCommand }>();
  let closed = false;

  async function begin(id: string, [started = start, from = start, ...words]: string[]): Promise<string> {
    const command = readGitCommand(words);
    // The sandbox may show a private copy at the project's own path.
    const shownRoot = resolve(started, relative(start, root));
    const shown = resolve(from, ...command.folders);
    const cwd = isInside(shownRoot, shown) ? join(root, relative(shownRoot, shown)) : shown;
    if (command.elsewhere || !existsSync(cwd)) return PASS;
    if (command.name === 'init') return init(root, cwd, command.args, discard);
    const real = await repositoryAt(root, realpathSync.native(cwd));
    if (!real) return PASS;
    const need = await needOf(command, cwd, root);
    if (need && discard) throw new Problem(NOT_YET);
    if (need)
      throw new Problem(
        `Not run: this git ${command.name} ${need}. Run it by itself, written out, and the user is asked.`,
      );
    const instead = insteadOf(command);
    if (instead) throw new Problem(`Not run in the sandbox. ${instead}`);
    // LFS's filter writes in the git folder even for `git status`.
    if (!isEveryday(command) && !usesLfs(real)) return PASS;
    // Found only at the landing, a lock would stop a command that has changed files already.
    if (isEveryday(command) && !discard) await waitForIndex(real);
    const todo: Setting = ['sequence.editor', String(command.args.includes('--autosquash'))];
    const top = resolve(shownRoot, relative(root, real.top));
    const standIn = await makeStandIn(real, root, join(desk, 'closed', id), { top, extra: [todo] });
    renameSync(join(desk, 'closed', id), join(desk, 'open', id));
    standIns.set(id, { standIn, command });
    return `own=${quote(join(desk, 'open', id, standIn.own))}`;
  }

  async function end(id: string): Promise<string> {
    const begun = standIns.get(id);
    if (!begun) return '';
    standIns.delete(id);
    const folder = join(desk, 'closed', id);
    try {
      renameSync(join(desk, 'open', id), folder);
      if (!isEveryday(begun.command)) return '';
      if (discard) return differs(begun.standIn, folder) ? refusal(NOT_YET) : '';
      await land(begun.standIn, folder);
    } catch (error) {
      return refusal(`Whatever git said, the repository is as it was, but for the files. ${messageOf(error)}`);
    } finally {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    }
    const unwritten = unwrittenIn(
      unlessFailed(() => readHeld(join(desk, 'open', `${id}.errors`)).bytes.toString()) ?? '',
    );
    return unwritten ? refusal(unwritten) : '';
  }

  async function serve(): Promise<void> {
    for (; !closed; await sleep(4)) {
      for (const name of readdirSync(join(desk, 'open'))) {
        const [, id = '', kind] = /^(\d+-\d+)\.(begin|end)$/.exec(name) ?? [];
        if (!kind || existsSync(join(desk, 'answers', name))) continue;
        const words =
          unlessFailed(() =>
            readHeld(join(desk, 'open', name))
              .bytes.toString()
              .split('\0'),
          ) ?? [];
        const answer = await (kind === 'end' ? end(id) : begin(id, words.slice(0, -1))).catch((error) =>
          refusal(messageOf(error)),
        );
        writeFileSync(join(desk, 'answer'), answer);
        renameSync(join(desk, 'answer'), join(desk, 'answers', name));
      }
    }
  }

  // A desk that fails leaves the line waiting until its time is up; `close` then gives the cause.
  const serving = serve();
  serving.catch(() => {});
  return {
    async close() {
      closed = true;
      await serving;
      // A command that was stopped has changed files already, and git's state has to match them.
      for (const id of standIns.keys()) await end(id);
    },
  };
}

const refusal = (text: string): string => `echo ${quote(`[${text}]`)} >&2; exit 1`;
const usesLfs = ({ common }: GitFolders): boolean => existsSync(join(common, 'lfs'));

/** The granted folder's own repository, or one inside it. A link that a command made to any other leads nowhere. */
async function repositoryAt(root: string, cwd: string): Promise<GitFolders | undefined> {
  const found = await gitFoldersOf(cwd);
  if (!found || (isInside(root, found.top) && isInside(root, found.common))) return found;
  const granted = await gitFoldersOf(root);
  if (!granted) return undefined;
  const isSubmodule = isInside(root, found.top) && isInside(join(granted.own, 'modules'), found.common);
  return isSubmodule || (found.own === granted.own && found.top === granted.top) ? found : undefined;
}

const INIT_OPTION = /^(-q|--quiet|-b.*|--initial-branch(=.+)?|--(object|ref)-format=\w+)$/;

/** The sandbox keeps the name `.git` in the granted folder. Anywhere else, git can make a repository itself. */
async function init(root: string, cwd: string, args: string[], discard: boolean): Promise<string> {
  const isOption = (arg: string, at: number): boolean =>
    arg.startsWith('-') || /^(-b|--initial-branch)$/.test(args[at - 1] ?? '');
  const target = resolve(cwd, ...args.filter((arg, at) => !isOption(arg, at)));
  if (!existsSync(target) || realpathSync.native(target) !== root) return PASS;
  if (discard) throw new Problem(NOT_YET);
  const options = args.filter(isOption);
  const odd = options.find((option) => option.startsWith('-') && !INIT_OPTION.test(option));
  if (odd) throw new Problem(`Run git init without ${odd}, which only a command outside the sandbox may use.`);
  const { ok, stdout, stderr } = await tryGit(['-c', 'advice.defaultBranchName=false', 'init', ...options], {
    cwd: root,
  });
  return ok ? `printf %s ${quote(stdout.toString())}; exit 0` : refusal(stderr);
}

const UNWRITTEN =
  /^(?:error|warning|fatal): (?:unable to (?:unlink(?: old)?|create (?:file|symlink)|rmdir)|cannot create directory at|failed to remove) '?(.+?)'?: (?:Read-only file system|Device or resource busy|Operation not permitted)$/gm;

/** Git goes on when it cannot write a file, and may even report success. */
function unwrittenIn(errors: string): string | undefined {
  const paths = [...new Set([...errors.matchAll(UNWRITTEN)].map(([, path = '']) => path))];
  if (paths.length === 0) return undefined;
  return `Git did only part of this: the sandbox kept ${paths.slice(0, 10).join(', ')} as before, being guarded or outside the folder. Do not commit that difference. \`git restore\` with such a path asks the user.`;
}
