/** What a sandboxed command cannot read unless something opens it: all of the machine but the system's own folders. */
import { homedir, userInfo } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { guardOf } from '../../protocol/guards.ts';
import { unlessFailed } from '../../protocol/problem.ts';
import { entriesOf, realPathsOf } from '../files.ts';
import { resourcePath } from '../installation.ts';

type Environment = NodeJS.ProcessEnv;

/** By the folder that holds them. `/run` and `/tmp` are emptied on Linux. */
const SYSTEM: Record<string, RegExp> =
  process.platform === 'darwin'
    ? { '/': /^(System|Library|Applications|bin|sbin|usr|opt|nix|dev|private)$/ }
    : {
        '/': /^(s?bin|lib\w*|usr|etc|opt|nix|gnu|snap|dev|proc|sys|run|tmp|var)$/,
        '/var': /^(lib|cache|db|empty|local|lock|opt|run|usrlocal)$/,
      };
const HOME_PARENTS = ['/home', '/Users'];
const DISK_PARENTS = ['/mnt', '/media', '/run/media', '/Volumes'];

/** These move a tool's credentials, perhaps into a folder of the system or a toolchain. */
const STORE_VARIABLE =
  /^(XDG_(CONFIG|DATA|STATE|CACHE)_HOME|ZDOTDIR|HISTFILE|GNUPGHOME|KUBECONFIG|NETRC|XAUTHORITY|PGPASSFILE|HF_(HOME|TOKEN_PATH)|PASSWORD_STORE_DIR|(CODEX|COMPOSER)_HOME|(DOCKER|CLOUDSDK|RCLONE)_CONFIG|\w+_CONFIG_DIR|(AWS|TF_CLI)_CONFIG_FILE|\w+_(CREDENTIALS|TOKEN|KEY|AUTH)_FILE|\w+_CREDENTIALS)$/;
/** Where a home folder keeps programs' data, beside the names that start with a dot. */
const APPLICATION_DATA = ['snap', 'Library'];

/** Java and some others take the home folder from the account, whatever `HOME` says. */
export function ownHomes(): string[] {
  return [...new Set([homedir(), unlessFailed(() => userInfo().homedir) ?? []].flat())].filter(isAbsolute);
}

export function xdgFolder(kind: 'CONFIG' | 'DATA' | 'STATE', env: Environment, home: string = homedir()): string {
  const usual = { CONFIG: '.config', DATA: '.local/share', STATE: '.local/state' };
  return env[`XDG_${kind}_HOME`] || join(home, usual[kind]);
}

export type Closed = {
  /** Every user's. */
  homes: string[];
  /** Where programs keep their settings and credentials. */
  stores: string[];
  /** What holds the homes and the mounted disks. */
  parents: string[];
  /** The other folders at the top, such as `/srv` or `/data`. */
  others: string[];
};

/** All paths are real. */
export function closedFor(env: Environment): Closed {
  const foldersIn = (parent: string): string[] =>
    entriesOf(parent).flatMap((entry) => (entry.isDirectory() ? join(parent, entry.name) : []));
  const isSystem = (path: string): boolean =>
    path === '/' ||
    path === '/private/tmp' ||
    Object.entries(SYSTEM).some(
      ([parent, names]) => join(parent, basename(path)) === path && names.test(basename(path)),
    );
  const closable = (paths: string[]): string[] =>
    [...new Set(realPathsOf(paths.filter(isAbsolute)))].filter((path) => !isSystem(path));

  const moved = Object.entries(env).flatMap(([name, value = '']) =>
    STORE_VARIABLE.test(name) ? value.split(delimiter) : [],
  );
  const usual = ownHomes().flatMap((home) => [
    ...['.config', '.cache', '.local', '.local/share', ...APPLICATION_DATA].map((name) => join(home, name)),
    // `~/.ssh` may be a link into a folder that is open.
    ...entriesOf(home).flatMap(({ name }) => (guardOf(name) === 'secret' ? join(home, name) : [])),
  ]);
  return {
    homes: closable([...ownHomes(), '/root', ...HOME_PARENTS.flatMap(foldersIn)]),
    // The bundled evals hold tests that no model may see.
    stores: closable([...usual, ...moved, resourcePath('evals')]),
    parents: closable([...HOME_PARENTS, ...DISK_PARENTS]),
    others: closable(Object.keys(SYSTEM).flatMap(foldersIn)),
  };
}

/** What stays closed when a whole home folder is opened, or is the project. */
export function privateIn(home: string): string[] {
  const isPrivate = (name: string): boolean =>
    (name.startsWith('.') && name !== '.git') || APPLICATION_DATA.includes(name);
  return realPathsOf(entriesOf(home).flatMap(({ name }) => (isPrivate(name) ? join(home, name) : [])));
}
