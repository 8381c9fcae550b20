/** Installs the real programs that the tests drive. A test whose program cannot be had is skipped, with that reason. */
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import which from 'which';
import { CACHE } from '../bin/suitable-node.js';
import { languagesOf } from '../src/code/servers/languages.ts';
import { addToPath, succeeds } from './programs.ts';

/** By the program that shows whether the Debian package is there. */
const DEBIAN: Record<string, string> = {
  chromium: 'chromium',
  git: 'git',
  'git-lfs': 'git-lfs',
  bwrap: 'bubblewrap',
  socat: 'socat',
  curl: 'curl',
  clangd: 'clangd',
  php: 'php-cli',
  podman: 'podman',
  runc: 'runc',
  iptables: 'iptables',
  ip: 'iproute2',
  'docker-registry': 'docker-registry',
  busybox: 'busybox-static',
  ssh: 'openssh-client',
  sshd: 'openssh-server',
};

const has = (program: string): boolean =>
  which.sync(program, { nothrow: true, path: `${process.env.PATH}${delimiter}/usr/sbin` }) !== null;

export function installTestPrograms(extra: Record<string, string> = {}): void {
  if (process.platform === 'linux') installFromDebian({ ...DEBIAN, ...extra });

  const compose = join(CACHE, 'compose');
  if (!existsSync(compose) && has('micromamba'))
    succeeds('micromamba', 'create', '-y', '-q', '-p', compose, '-c', 'conda-forge', 'docker-compose');

  const receiver = join(CACHE, 'otlp-receiver');
  if (!existsSync(receiver) && has('go')) succeeds('go', 'build', '-C', 'test/traces/receiver', '-o', receiver, '.');

  installLanguageServers();

  const python = join(CACHE, 'python-tools');
  if (
    process.platform !== 'win32' &&
    !existsSync(join(python, 'bin', 'ruff')) &&
    has('python3') &&
    succeeds('python3', '-m', 'venv', python)
  ) {
    succeeds(join(python, 'bin', 'pip'), 'install', '-q', 'ruff', 'pytest');
  }
  addToPath(join(python, 'bin'));
}

/** Off the PATH, so that only the tests that ask for them get them. */
function installLanguageServers(): void {
  const folder = join(CACHE, 'language-servers');
  for (const { name, install } of languagesOf({}).filter(({ name }) => ['typescript', 'python', 'go'].includes(name))) {
    const own = join(folder, name);
    const [program = '', ...args] = install?.(own) ?? [];
    if (!['bin', 'node_modules/.bin'].some((part) => existsSync(join(own, part)))) succeeds(program, ...args);
  }
  // This one goes into the toolchain, which only a throw-away machine should get unasked.
  if (process.getuid?.() === 0 && has('rustup'))
    succeeds('rustup', '--quiet', 'component', 'add', 'rust-analyzer', 'rust-src');
}

function installFromDebian(packages: Record<string, string>): void {
  const missing = Object.entries(packages).flatMap(([program, name]) => (has(program) ? [] : [name]));
  if (missing.length === 0) return;
  if (process.getuid?.() !== 0 || !has('apt-get')) {
    console.warn(`Some tests will be skipped. To run them all, install: ${missing.join(' ')}`);
    return;
  }
  process.env.DEBIAN_FRONTEND = 'noninteractive';
  if (succeeds('apt-get', 'update', '-qq')) succeeds('apt-get', 'install', '-y', '-qq', ...missing);
  // The package switches its filter on for every repository of the machine. The tests do that for their own.
  if (missing.includes('git-lfs')) succeeds('git', 'lfs', 'uninstall', '--system', '--skip-repo');
}
