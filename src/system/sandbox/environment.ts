/** A sandboxed command's environment. A secret can have any name, so only what toolchains need is let through. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { textIn } from '../files.ts';
import { UNATTENDED } from '../processes/run.ts';

const NEEDED = [
  /^(HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|CI|CC|CXX|VIRTUAL_ENV|SDKROOT|npm_config_(registry|cafile))$/i,
  /(PATH|FLAGS|_HOME|_ROOT|_DIR|_PREFIX|_VERSION|_CA_BUNDLE)$/,
  /^(NODE_|NVM_|PYTHON|PYENV|PIP_|UV_|CONDA|MAMBA|GO[A-Z0-9]+$|CGO_|CARGO_|RUST|JAVA_|DOTNET_|RUBY|GEM_|NIX_|SSL_CERT_)/,
];
const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|^JUNIOR_/i;
const PASSWORD_IN_URL = /:\/\/[^/\s]+@/;

/** Variables that tell a tool where to keep its cache, with the folder that each gets. */
const CACHES = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  pnpm_config_store_dir: 'pnpm',
  PNPM_HOME: 'pnpm',
  YARN_CACHE_FOLDER: 'yarn',
  YARN_GLOBAL_FOLDER: 'yarn-global',
  BUN_INSTALL_CACHE_DIR: 'bun',
  DENO_DIR: 'deno',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  POETRY_CACHE_DIR: 'poetry',
  CARGO_HOME: 'cargo',
  GOCACHE: 'go-build',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GRADLE_USER_HOME: 'gradle',
  NUGET_PACKAGES: 'nuget',
  COMPOSER_CACHE_DIR: 'composer',
};

/** To lay over `inherited`: what must not pass is `undefined`. */
export function sandboxEnvironment(
  inherited: NodeJS.ProcessEnv,
  caches: string,
  passed: string[] = [],
): NodeJS.ProcessEnv {
  const harmless = (name: string, value: string): boolean =>
    passed.includes(name) ||
    (NEEDED.some((form) => form.test(name)) && !SECRET_NAME.test(name) && !PASSWORD_IN_URL.test(value));
  const all = Object.entries({ ...carriedOver(), ...inherited });
  return {
    ...Object.fromEntries(all.map(([name, value = '']) => [name, harmless(name, value) ? value : undefined])),
    ...UNATTENDED,
    ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(caches, folder)])),
    MAVEN_OPTS: `-Dmaven.repo.local=${join(caches, 'maven')}`,
    npm_config_update_notifier: 'false',
    NODE_USE_ENV_PROXY: '1',
  };
}

/** Settings that would be lost with the hidden `~/.npmrc` and the moved cache folder. */
function carriedOver(): NodeJS.ProcessEnv {
  const npmrc = join(homedir(), '.npmrc');
  const registry = /^registry *= *(\S+)/m.exec(textIn(npmrc))?.[1];
  const browsers = join(homedir(), '.cache', 'ms-playwright');
  return {
    ...(registry && { npm_config_registry: registry }),
    ...(existsSync(browsers) && { PLAYWRIGHT_BROWSERS_PATH: browsers }),
  };
}

/**
 * The programs that build the sandbox run outside it, so nothing that chooses code may reach them: a search path can
 * lead into the project. Such variables, and all of `given`, travel under other names, which `restore` undoes inside.
 */
export function splitEnvironment(
  base: NodeJS.ProcessEnv,
  given: NodeJS.ProcessEnv,
): { outer: NodeJS.ProcessEnv; restore: string } {
  const all = { ...base, ...given };
  const inner = Object.keys(all).filter(
    (name) => /^[A-Z_]\w*$/i.test(name) && (name in given || name.endsWith('PATH')),
  );
  const carried = inner.filter((name) => all[name] !== undefined);
  return {
    outer: {
      ...base,
      ...Object.fromEntries(inner.map((name) => [name, undefined])),
      ...Object.fromEntries(carried.map((name) => [`INNER_${name}`, all[name]])),
      PATH: `/usr/bin:/bin:${base.PATH}`,
    },
    restore: carried.map((name) => `export ${name}="$INNER_${name}"; unset INNER_${name}; `).join(''),
  };
}
