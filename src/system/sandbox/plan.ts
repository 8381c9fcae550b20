/** Decides the terms of one command: what it may touch, what lies under an overlay, and its variables. */
import { existsSync, mkdirSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { unlessFailed } from '../../protocol/problem.ts';
import { type Copy, mountPointOf, moved, partsOf } from '../copies.ts';
import { foldersToTop, isInside, realPathsOf, trace } from '../files.ts';
import { exportedVariables } from '../processes/login-path.ts';
import { UNATTENDED } from '../processes/run.ts';
import { poetryFolder, projectEnvironment, pythonPathFor } from '../toolchain.ts';
import { type Access, accessFor } from './access.ts';
import { borrow, cachesFor, openPartsOf } from './caches.ts';
import { closedFor } from './closed.ts';
import { sortVariables } from './environment.ts';
import { type Mount, mountsFor } from './mounts.ts';
import { repositoryOf, toolchainsFor } from './needs.ts';
import { canLayer, canOverlay, layeredOver, layerOf, writtenTo } from './overlays.ts';
import { isPackage } from './placeholders.ts';
import { fileWith, gitSettings, npmRegistries, packageSettings } from './settings.ts';
import { ownTemporariesIn, type PrivateTemp } from './sockets.ts';

/** Where a shell's commands run. All paths are real. */
export type Site = {
  root: string;
  /** The project that the root stands for: itself, unless it is a copy. */
  origin: string;
  /** The root's lineage, where it is a copy that can be mounted at the project's path. */
  copies: Copy[];
  /** Junior's data folder, which holds the root too when that is a copy. */
  home: string;
  readable: string[];
  /** The temporary folders of ordinary commands, or of those whose writes are thrown away. */
  temporary(throwAway: boolean): { scratch: string; temp: PrivateTemp };
  /** A folder that no command can reach. */
  sealed: string;
  /** The borrowing that has begun, which is done once. */
  borrowed: Map<string, Promise<void>>;
};

export type Terms = {
  /** Absolute, and inside the root. */
  cwd?: string;
  env?: NodeJS.ProcessEnv;
  /** Outside folders that the user opened. */
  folders?: string[];
  /** Hidden paths that the user opened for reading. */
  readable?: string[];
  /** Variables that pass although they look secret. */
  variables?: string[];
  /** Absolute paths that are opened despite the guards and `discard`. */
  despite?: string[];
  /** Nothing that the command writes reaches the project, an opened folder, or anything that later commands run. */
  discard?: boolean;
  /** With `discard`: only writes to the project are thrown away, and not those in these folders of it. */
  spare?: string[];
  /** With `discard`: the project is read-only. Under an overlay, a program that lasts would miss later changes to it. */
  live?: boolean;
};

export type Plan = {
  access: Access;
  /** Empty on macOS. */
  mounts: Mount[];
  /** The root and the working folder, as the command sees them. */
  seenAt: string;
  cwd: string;
  scratch: string;
  temp: PrivateTemp;
  env: NodeJS.ProcessEnv;
  withheld: string[];
  /** Whether nothing at all that the command writes is kept. */
  throwAway: boolean;
  writes?: 'discarded' | 'refused';
  release(): void;
};

const LINUX = process.platform === 'linux';
/** Vite writes its compiled settings here before it starts, and others their caches. */
const SCRIBBLED = ['.vite-temp', '.vite', '.cache', '.tmp'].map((name) => join('node_modules', name));
const MANIFESTS = [
  'package.json',
  'pnpm-lock.yaml',
  'go.mod',
  'Cargo.toml',
  'pom.xml',
  'gradlew',
  'build.gradle',
  'build.gradle.kts',
  '.pre-commit-config.yaml',
];

/** The project's own variables, for a command that sees the root at `seenAt`. */
export function environmentAt(
  { root, origin }: Pick<Site, 'root' | 'origin'>,
  cwd: string,
  seenAt: string,
): NodeJS.ProcessEnv {
  const found = projectEnvironment(cwd, root, origin, exportedVariables());
  if (seenAt !== origin)
    return { ...found, PYTHONPATH: pythonPathFor(root, origin, { ...exportedVariables(), ...found }) };
  return Object.fromEntries(
    Object.entries(found).map(([name, value]) => [name, value?.replaceAll(root, () => origin)]),
  );
}

/** A `lasting` command is a job, which must not keep the layers from all the commands after it. */
export async function planFor(
  site: Site,
  command: string,
  terms: Terms & { unwitnessed: boolean },
  lasting: boolean,
): Promise<Plan> {
  const { root, home, copies } = site;
  const { discard = false, spare } = terms;
  const throwAway = discard && !spare;
  const seenAt = mountPointOf(root, copies);
  const cwd = terms.cwd ?? root;
  const { scratch, temp } = site.temporary(throwAway);

  const wanted = (terms.folders ?? []).filter((folder) => isAbsolute(folder) && !isInside(home, folder));
  if (!throwAway) for (const folder of wanted) unlessFailed(() => mkdirSync(folder, { recursive: true }));
  const opened = realPathsOf(wanted).filter((folder) => !isInside(home, folder) && !isInside(site.origin, folder));
  const guarded = [
    ...(discard ? realPathsOf(spare ?? []).filter((folder) => isInside(root, folder)) : [root]),
    ...(throwAway ? [] : opened),
  ];

  const shared = join(home, 'caches');
  mkdirSync(shared, { recursive: true });
  const discarded = await those(
    [...(discard && !terms.live ? [root] : []), ...(throwAway ? [shared, ...opened] : [])],
    canOverlay,
  );
  const ownCaches = throwAway && !discarded.includes(shared) ? join(scratch, 'caches') : shared;
  const { passed, withheld } = sortVariables(exportedVariables(), terms.variables ?? []);
  const caches = await cachesAt(site, { command, cwd, passed, ownCaches, writable: [...guarded, ...discarded] });
  const packages = await those(copies[0]?.packages ?? [], (path) => hasLayeredPackages(copies, path));

  const writes = discard ? (discarded.includes(root) ? 'discarded' : 'refused') : undefined;
  const own = [scratch, ...(throwAway ? [] : [shared])];
  const git = await gitSettings(site.origin, passed);
  const project = { ...passed, ...UNATTENDED, ...environmentAt(site, cwd, seenAt), ...caches.env };
  const env = {
    ...(!LINUX && npmRegistries()),
    // An overlay or a copy is another file system, at whose edge git would stop looking for the repository's top.
    ...(isPackage(site.origin) && { GIT_DISCOVERY_ACROSS_FILESYSTEM: '1' }),
    ...project,
    ...(!LINUX && { GIT_CONFIG_GLOBAL: fileWith(git.text, site.sealed) }),
    ...toolSettings(project, command, scratch, writes, site.origin !== root),
    ...terms.env,
  };

  const shown = (terms.readable ?? []).filter((path) => isAbsolute(path) && !isInside(home, trace(path).real));
  const access = accessFor({
    root,
    home,
    guarded,
    own,
    despite: terms.despite,
    unwitnessed: terms.unwitnessed,
    closed: closedFor(exportedVariables()),
    opened: [
      ...wanted.filter((folder) => opened.includes(trace(folder).real)),
      ...shown,
      ...site.readable,
      ...ownTemporariesIn([command, ...Object.values(terms.env ?? {})].join('\n')),
      // macOS cannot mount what a copy borrows, so the links beside it must be readable.
      ...(LINUX ? [] : [site.sealed, ...[root, ...site.readable].map((path) => partsOf(path).folder)]),
    ],
    needed: [
      ...toolchainsFor(
        env,
        [...foldersToTop(moved(cwd, root, site.origin)), site.origin],
        [root, site.origin, ...opened],
      ),
      ...repositoryOf(site.origin),
      ...caches.open,
      poetryFolder(passed),
      ...git.named,
    ],
    settings: [...packageSettings(passed), ...git.files.map((path, at) => ({ path, standIn: at ? '' : git.text }))],
    overlaid: caches.folders,
  });

  const mayKeep = !throwAway && !lasting;
  const layered = [
    layeredOver(
      join(home, 'layers'),
      site.origin,
      mayKeep,
      caches.folders.map((at) => ({ name: at, at, sources: [at] })),
    ),
    layeredOver(
      partsOf(root).layers,
      '',
      mayKeep,
      packages.map((name) => ({ name, at: join(root, name), sources: packageSources(copies, name) })),
    ),
  ];
  const release = (): void => {
    for (const layers of layered) layers.release?.();
  };
  const overlays = [...discarded.map((at) => ({ at, sources: [at] })), ...layered.flatMap((layers) => layers.overlays)];
  // An environment is no cache: what a command installs there must reach the user too, so it has to ask.
  const unchanged = realPathsOf(throwAway ? [] : [poetryFolder(passed)]).filter(
    (path) =>
      caches.folders.some((folder) => isInside(folder, path)) && !opened.some((folder) => isInside(folder, path)),
  );
  const scribbled =
    writes === 'refused' ? [cwd, root].flatMap((folder) => SCRIBBLED.map((name) => join(folder, name))) : [];
  try {
    const layout = { ...site, access, overlays, unchanged, emptied: realPathsOf(scribbled), temp, command, env };
    const mounts = LINUX ? mountsFor(layout) : [];
    return {
      access,
      mounts,
      seenAt,
      cwd: moved(cwd, root, seenAt),
      scratch,
      temp,
      env,
      withheld,
      throwAway,
      writes,
      release,
    };
  } catch (error) {
    release();
    throw error;
  }
}

/** What particular tools must be told to work in the sandbox. */
function toolSettings(
  env: NodeJS.ProcessEnv,
  command: string,
  scratch: string,
  writes: Plan['writes'],
  isCopy: boolean,
): NodeJS.ProcessEnv {
  const adding = (name: string, option: string): NodeJS.ProcessEnv => ({
    [name]: `${env[name] ?? ''} ${option}`.trim(),
  });
  const readOnly = writes === 'refused';
  return {
    TMPDIR: scratch,
    NODE_USE_ENV_PROXY: '1',
    npm_config_update_notifier: 'false',
    // Maven 3.9 looks at Java's proxy settings only when told to.
    ...adding('MAVEN_OPTS', '-Daether.connector.http.useSystemProperties=true'),
    // uv takes a copy for a changed project and would build it again, which needs the network and a writable environment.
    ...((readOnly || isCopy) && env.VIRTUAL_ENV && !/\buv (add|remove)\b/.test(command) && { UV_NO_SYNC: '1' }),
    ...(readOnly && {
      ...adding('PYTEST_ADDOPTS', '-p no:cacheprovider'),
      RUFF_CACHE_DIR: join(scratch, 'ruff'),
      MYPY_CACHE_DIR: join(scratch, 'mypy'),
      CARGO_TARGET_DIR: join(scratch, 'target'),
    }),
  };
}

async function those<Item>(items: Item[], test: (item: Item) => Promise<boolean>): Promise<Item[]> {
  const passes = await Promise.all(items.map(test));
  return items.filter((_, index) => passes[index]);
}

type Caching = { command: string; cwd: string; passed: NodeJS.ProcessEnv; ownCaches: string; writable: string[] };

/** The user's caches that get an overlay, what is open of all of them, and the variables that send the other tools elsewhere. */
async function cachesAt(
  { root, home, borrowed }: Site,
  { command, cwd, passed, ownCaches, writable }: Caching,
): Promise<{ folders: string[]; open: string[]; env: NodeJS.ProcessEnv }> {
  const project = [...new Set([...foldersToTop(cwd), root])];
  const caches = cachesFor(passed, ownCaches, project)
    .map((cache) => ({ ...cache, real: realPathsOf(cache.folder ? [cache.folder] : [])[0] }))
    .filter(
      ({ folder, real }) => !folder || (isAbsolute(folder) && !writable.some((open) => isInside(open, real ?? folder))),
    );
  const present = [...new Set(caches.flatMap(({ real }) => real ?? []))];
  const outermost = present.filter((folder) => !present.some((other) => other !== folder && isInside(other, folder)));
  const folders = await those(outermost, (folder) => canLayer(folder, join(home, 'layers')));
  const inPlace = caches.filter(({ real }) => real && folders.some((folder) => isInside(folder, real)));
  const elsewhere = caches.filter((cache) => !inPlace.includes(cache));

  const signs = [command, ...MANIFESTS.filter((name) => project.some((folder) => existsSync(join(folder, name))))].join(
    ' ',
  );
  for (const borrowing of elsewhere.flatMap((cache) => cache.borrow ?? [])) {
    if (!borrowing.neededBy.test(signs)) continue;
    const key = `${borrowing.from}\0${borrowing.to}`;
    if (!borrowed.has(key)) borrowed.set(key, borrow(borrowing, ownCaches));
    await borrowed.get(key);
  }
  const env = Object.assign({}, ...inPlace.map((cache) => cache.inPlace), ...elsewhere.map((cache) => cache.moved));
  // Up to version 10, pnpm reads only this name, and npm warns of it at every start.
  if (!signs.includes('pnpm')) delete env.npm_config_store_dir;
  return { folders, open: caches.flatMap(openPartsOf), env };
}

/** The original's packages, and above them what commands installed in each copy on the way to this one. */
function packageSources([copy, ...earlier]: Copy[], path: string): string[] {
  const parent = earlier[0];
  if (!parent?.packages.includes(path)) return [join(copy?.origin ?? '', path)];
  return [...packageSources(earlier, path), ...writtenTo(layerOf(partsOf(parent.root).layers, '', path))];
}

/** Otherwise the command uses the copy's own links to the packages. */
async function hasLayeredPackages(copies: Copy[], path: string): Promise<boolean> {
  const [root, source] = [copies[0]?.root ?? '', packageSources(copies, path)[0] ?? ''];
  return realPathsOf([join(root, path)])[0] === join(root, path) && canLayer(source, partsOf(root).layers);
}
