/** What a check's command really runs, behind its scripts, targets and launchers. */
import { posix } from 'node:path';
import type { Sensor } from '../protocol/checks.ts';
import { fieldsOf, tryJson } from '../protocol/tools.ts';
import { readLoadedShellLine } from '../system/shell-line.ts';
import { recipesIn, scriptsIn } from './recipes.ts';

/**
 * One run of one program. A line that cannot be read with certainty is one program, named by all of it. `pass` is
 * what to write after the check's command so that further arguments reach this program, where they can.
 */
export type Program = { dir: string; name: string; args: string[]; variables: string[]; pass?: string };

type Scope = { root: string; dir: string; pass?: string; depth: number };

const DEEPEST = 6;
const LAUNCHER =
  /^(?:(?:npx|bunx|(?:npm|pnpm|yarn) exec|(?:uv|poetry|pipenv|pdm) run)(?: --(?:no-install|no-sync|frozen|locked|offline|))*|(?:\S*\/)?python[\d.]*(?: -[Bu])* -m|@?php(?= \S*vendor\/bin\/)|cross-env|env|exec)(?= [^-])/;
const TOOL_FOLDER = /^(?:\.\/)?(?:node_modules\/\.bin|vendor\/bin|\.?venv\/(?:bin|Scripts))\//;
const WRAPPER = /^(?:\.[\\/])?(mvn|gradle)w(?:\.cmd|\.bat)?$/;

const INTERPRETER = /(^|\/)((ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|php|pwsh)$/;
const RECIPES: [RegExp, string[]][] = [
  [/^(npm|pnpm|yarn|bun)$/, ['package.json']],
  [/^composer$/, ['composer.json']],
  [/^make$/, ['Makefile', 'makefile', 'GNUmakefile']],
  [/^just$/, ['justfile', 'Justfile']],
];

/** The shell parser must be loaded. */
export function programsOf(root: string, { command, dir = '.' }: Pick<Sensor, 'command' | 'dir'>): Program[] {
  return readLine(command, { root, dir: posix.normalize(dir), pass: '', depth: 0 });
}

/** The files of the project that say what a check runs, as against those that it judges. */
export function scriptsOf(root: string, sensor: Pick<Sensor, 'command' | 'dir'>): string[] {
  const { dir = '.', command } = sensor;
  const written = readLoadedShellLine(command).commands.map(({ words: [name = '', ...args], folder }) => ({
    dir: posix.join(dir, folder),
    name,
    args,
  }));
  return [...written, ...programsOf(root, sensor)].flatMap(({ dir, name, args }) => {
    const isInline = args.some((arg) => /^(-[cem]|--eval|--test)$/.test(arg));
    const script = INTERPRETER.test(name) && !isInline ? args.find((arg) => !arg.startsWith('-')) : undefined;
    const files = [name, script ?? [], RECIPES.find(([runner]) => runner.test(name))?.[1] ?? []].flat();
    return files.map((file) => posix.join(dir, file));
  });
}

/** The part of such a file that counts. A manifest also holds much else, such as dependencies. */
export function scriptIn(path: string, text: string | null): string | null {
  const isManifest = /(^|\/)(package|composer)\.json$/.test(path);
  return isManifest ? JSON.stringify(fieldsOf(tryJson(text ?? '')).scripts ?? null) : text;
}

function readLine(line: string, scope: Scope, more: string[] = []): Program[] {
  const { commands, chain } = readLoadedShellLine(line);
  if (!chain || scope.depth > DEEPEST) return [{ dir: scope.dir, name: line, args: more, variables: [] }];
  return commands.flatMap(({ words, variables, folder }, index) => {
    if (words[0] === 'echo' || words[0] === 'cd') return [];
    const isLast = index === commands.length - 1;
    const here = { ...scope, dir: posix.join(scope.dir, folder), pass: isLast ? scope.pass : undefined };
    return readWords([...variables, ...words, ...(isLast ? more : [])], here);
  });
}

function readWords(words: string[], scope: Scope): Program[] {
  const [first = '', ...args] = words;
  if (/^\w+=/.test(first))
    return readWords(args, scope).map((program) => ({ ...program, variables: [first, ...program.variables] }));
  const launcher = LAUNCHER.exec(words.join(' '))?.[0];
  if (launcher) {
    // `npm exec` takes options for itself wherever they stand.
    const pass = launcher === 'npm exec' ? undefined : scope.pass;
    return readWords(words.slice(launcher.split(' ').length), { ...scope, pass });
  }
  const name = first.replace(TOOL_FOLDER, '').replace(WRAPPER, '$1');
  const inner = { ...scope, depth: scope.depth + 1 };
  const { dir, pass } = scope;
  return (
    readScript(name, args, inner) ??
    readTargets(name, args, inner) ?? [{ dir, name, args, variables: [], pass: args.includes('--') ? undefined : pass }]
  );
}

function readScript(runner: string, args: string[], scope: Scope): Program[] | undefined {
  if (!/^(npm|pnpm|yarn|bun|composer)$/.test(runner)) return undefined;
  const words = args.filter((word) => !/^(-s|--silent|--if-present)$/.test(word));
  const saysRun = /^run(-script)?$/.test(words[0] ?? '');
  const [script = '', ...rest] = saysRun ? words.slice(1) : words;
  if (!saysRun && (runner === 'npm' ? script !== 'test' : runner === 'bun' && /^(test|build)$/.test(script)))
    return undefined;
  const needsDashes = runner === 'npm' || runner === 'composer';
  if (needsDashes && rest.length > 0 && rest[0] !== '--') return undefined;

  const scripts = scriptsIn(scope.root, `${scope.dir}/${runner === 'composer' ? 'composer' : 'package'}.json`);
  const lineOf = (name: string): string =>
    [scripts[name]]
      .flat()
      .filter((line) => typeof line === 'string')
      .map((line) => line.replace(/^@(?!php )/, 'composer run '))
      .join(' && ');
  if (!lineOf(script)) {
    // These also start a program that is installed in the project.
    const launches = /^(pnpm|yarn)$/.test(runner) && /^(vitest|jest|eslint|biome|tsc|prettier)$/.test(script);
    return launches ? readWords([script, ...rest], scope) : undefined;
  }
  const pass = scope.pass === undefined || !needsDashes || rest.length > 0 ? scope.pass : `${scope.pass} --`;
  const around = (prefix: string): Program[] => readLine(lineOf(prefix + script), { ...scope, pass: undefined });
  const more = rest[0] === '--' ? rest.slice(1) : rest;
  return [...around('pre'), ...readLine(lineOf(script), { ...scope, pass }, more), ...around('post')];
}

function readTargets(runner: string, targets: string[], scope: Scope): Program[] | undefined {
  if ((runner !== 'make' && runner !== 'just') || targets.length === 0 || scope.depth > DEEPEST) return undefined;
  const recipes = recipesIn(scope.root, scope.dir, runner);
  if (!targets.every((target) => recipes.has(target))) return undefined;
  const inner = { ...scope, pass: undefined };
  return targets.flatMap((target) => {
    const { needs = [], lines = [] } = recipes.get(target) ?? {};
    return [
      ...needs.flatMap((need) => readWords([runner, need], inner)),
      ...lines.flatMap((line) => readLine(line, inner)),
    ];
  });
}
