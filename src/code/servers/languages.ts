/** The languages whose servers Junior knows, and how each server is found, started and installed. */
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join } from 'node:path';
import { z } from 'zod';
import type { Settings } from '../../protocol/settings.ts';
import { entriesOf, readJsonFile, trace } from '../../system/files.ts';
import { findProgram, quote } from '../../system/processes/program.ts';

/** `command` is a shell line, and `title` what the user and the model know the server as. */
export type Launch = {
  title: string;
  command: string;
  options?: object;
  /** Errors are asked of the compiler behind the server. */
  asksTsserver?: boolean;
  /** It builds each file by itself when that is opened, and answers before it has built them all. */
  worksApart?: boolean;
};

/** `env` is the project's, and `own` the folder that Junior installs this language's server into. */
type Where = { env: NodeJS.ProcessEnv; own: string };

export type Language = {
  name: string;
  /** The protocol's name for the language, by a file's extension. */
  ids: Record<string, string>;
  /** Files that mark the top of a project, and configure it. */
  markers: string[];
  /** One of these must lie at or above a file, or the server has nothing true to say of its errors. */
  checksWith?: string[];
  find(where: Where): Launch | undefined;
  /** What changes when packages are installed, which a running server would miss. */
  packages?(env: NodeJS.ProcessEnv): string[];
  install?(own: string): string[];
  /** A text that imports `name` from a package, and ends in that name. */
  importing?(from: string[], name: string): string;
};

function launch({ env, own }: Where, name: string, args: string[], rest: Partial<Launch> = {}): Launch | undefined {
  const installed = findProgram(name, [join(own, 'bin'), join(own, 'node_modules', '.bin')].join(delimiter));
  // By its bare name, since a private copy's programs are at another path in the sandbox.
  const program = findProgram(name, env.PATH) ? name : installed && quote(installed);
  return program ? { title: name, command: [program, ...args].join(' '), ...rest } : undefined;
}

/** pnpm's programs are scripts and not links. */
function hasNativeTypeScript({ env }: Where): boolean {
  const tsc = findProgram('tsc', env.PATH);
  const packages = tsc ? [join(trace(tsc).real, '..', '..'), join(tsc, '..', '..', 'typescript')] : [];
  const manifests = packages.map((folder) =>
    readJsonFile(join(folder, 'package.json'), z.object({ version: z.string() })),
  );
  return Number.parseInt(manifests.find(Boolean)?.version ?? '0', 10) >= 7;
}

/** rustup puts a stub on the PATH, whether or not the component is there. */
function isRustupStub({ env }: Where): boolean {
  const program = findProgram('rust-analyzer', env.PATH);
  const toolchains = join(env.RUSTUP_HOME ?? join(homedir(), '.rustup'), 'toolchains');
  const isInstalled = entriesOf(toolchains).some(({ name }) =>
    existsSync(join(toolchains, name, 'bin', 'rust-analyzer')),
  );
  return program !== undefined && existsSync(join(dirname(program), 'rustup')) && !isInstalled;
}

const fromNpm =
  (...packages: string[]): Language['install'] =>
  (own) => ['npm', 'install', '--prefix', own, '--ignore-scripts', ...packages];
const idsOf = (id: string, ...extensions: string[]): Language['ids'] =>
  Object.fromEntries(extensions.map((extension) => [extension, id]));

const KNOWN: Language[] = [
  {
    name: 'typescript',
    ids: {
      ...idsOf('typescript', '.ts', '.mts', '.cts'),
      ...idsOf('typescriptreact', '.tsx'),
      ...idsOf('javascript', '.js', '.mjs', '.cjs'),
      ...idsOf('javascriptreact', '.jsx'),
    },
    markers: ['tsconfig.json', 'jsconfig.json', 'package.json'],
    checksWith: ['tsconfig.json', 'jsconfig.json'],
    find: (where) =>
      hasNativeTypeScript(where)
        ? launch(where, 'tsc', ['--lsp', '--stdio'])
        : launch(where, 'typescript-language-server', ['--stdio'], {
            // While a project loads, the syntax server would answer from the open files alone.
            options: { disableAutomaticTypingAcquisition: true, tsserver: { useSyntaxServer: 'never' } },
            asksTsserver: true,
          }),
    packages: () => ['node_modules/.package-lock.json', 'node_modules/.modules.yaml', 'yarn.lock', 'bun.lock'],
    install: fromNpm('typescript-language-server@6.1.0', 'typescript@6.0.3'),
    importing: (from, name) =>
      `import * as p from ${JSON.stringify(from[0])};\n${['p', ...from.slice(1), name].join('.')}`,
  },
  {
    name: 'python',
    ids: idsOf('python', '.py', '.pyi'),
    markers: ['pyproject.toml', 'pyrightconfig.json', 'setup.py', 'setup.cfg', 'requirements.txt'],
    find: (where) =>
      launch(where, 'basedpyright-langserver', ['--stdio'], { title: 'basedpyright' }) ??
      launch(where, 'pyright-langserver', ['--stdio'], { title: 'pyright' }),
    packages({ VIRTUAL_ENV, CONDA_PREFIX }) {
      const libraries = join(VIRTUAL_ENV ?? CONDA_PREFIX ?? '.venv', 'lib');
      return [
        libraries,
        ...entriesOf(libraries).flatMap(({ name }) =>
          name.startsWith('python') ? join(libraries, name, 'site-packages') : [],
        ),
      ];
    },
    install: fromNpm('pyright@1.1.414'),
    importing: (from, name) =>
      `import ${from.map((_, at) => from.slice(0, at + 1).join('.')).join(', ')}\n${from.join('.')}.${name}`,
  },
  {
    name: 'go',
    ids: idsOf('go', '.go'),
    markers: ['go.work', 'go.mod'],
    checksWith: ['go.mod'],
    find: (where) => launch(where, 'gopls', [], { options: { pullDiagnostics: true } }),
    packages: () => ['go.sum'],
    install: (own) => ['env', `GOBIN=${join(own, 'bin')}`, 'go', 'install', 'golang.org/x/tools/gopls@v0.23.0'],
    importing: (from, name) =>
      `package probe\nimport p ${JSON.stringify(from[0])}\nvar _ = ${['p', ...from.slice(1), name].join('.')}`,
  },
  {
    name: 'rust',
    ids: idsOf('rust', '.rs'),
    markers: ['Cargo.toml'],
    checksWith: ['Cargo.toml'],
    find: (where) =>
      isRustupStub(where)
        ? undefined
        : launch(where, 'rust-analyzer', [], { options: { checkOnSave: false, cachePriming: { enable: false } } }),
    packages: () => ['Cargo.lock'],
    install: () => ['rustup', 'component', 'add', 'rust-analyzer', 'rust-src'],
  },
  {
    name: 'c',
    ids: { ...idsOf('c', '.c'), ...idsOf('cpp', '.h', '.cc', '.cpp', '.cxx', '.hh', '.hpp', '.hxx') },
    markers: ['compile_commands.json', 'compile_flags.txt', '.clangd', 'CMakeLists.txt'],
    checksWith: ['compile_commands.json', 'build/compile_commands.json', 'compile_flags.txt', '.clangd'],
    find: (where) =>
      launch(where, 'clangd', ['--use-dirty-headers', '--log=error'], {
        worksApart: true,
      }),
  },
];

export const isKnown = (name: string): boolean => KNOWN.some((language) => language.name === name);

/** The user's own come first, and so take an extension from a known language. */
export function languagesOf(settings: Settings['languageServers']): Language[] {
  const own = Object.keys(settings).filter((name) => !isKnown(name));
  const blank = own.map((name): Language => ({ name, ids: {}, markers: [], find: () => undefined }));
  return [...blank, ...KNOWN].map((language) => {
    const { command, extensions = [] } = settings[language.name] ?? {};
    const ids = { ...idsOf(language.name, ...extensions.map((extension) => extension.toLowerCase())), ...language.ids };
    if (!command) return { ...language, ids };
    const title = basename(command.split(/\s/)[0] ?? command);
    return { ...language, ids, install: undefined, find: () => ({ title, command }) };
  });
}
