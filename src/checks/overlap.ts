/** Tells when one check would only repeat the work of another. */
import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { CheckRun, Sensor } from '../protocol/checks.ts';
import { namesIn, projectText } from '../workspace/project-file.ts';
import { type Program, programsOf } from './programs.ts';

/** A program's run, apart from how it prints. `extra` options check more, and `narrow` ones less. */
type Work = { dir: string; name: string; words: string[]; extra: string[]; narrow: string[] };

/** Options of the tools below that change only what is printed, cached or mended, or how far a failing run goes on. */
const COSMETIC =
  /^(-[qvsB]+|-r[a-zA-Z]+|-ntp|-fae|--(quiet|verbose|silent|run|ci|passWithNoTests|no-fail-fast|continue|fail-at-end|batch-mode|nologo|(no-)?fix|write|unsafe|force-exclude|no-errors-on-unmatched|(no-)?(cache|colou?rs?|progress|pretty))(=\S+)?|--(tb|durations|console|reporter|((output|message|error)-)?format|diagnostic-level|max-diagnostics|pretty)=\S+|-p=no:cacheprovider|-count=1|CI=\w+|\.)$/;
const TAKES_VALUE = /^(-p|--(tb|reporter|((output|message|error)-)?format|colou?r))$/;
const KNOWN =
  /^(pytest|ruff|flake8|mypy|pyright|vitest|jest|eslint|biome|tsc|go|cargo|mvn|gradle|dotnet|phpunit|pest|phpstan)$/;
const EXTRA = /^(-race|--?cov\S*|--workspace|--locked)$/;
const NARROW = /^(\{files?\}|related|--findRelatedTests|-short)$/;
/** With these, ESLint's verdict on a file depends on other files. */
const ACROSS_FILES = /projectService|project["']?\s*:|type-?check|plugin[-:]import/i;

function workOf(root: string, { dir, name, args, variables }: Program): Work {
  const all = [...variables, ...args];
  const narrow = all.filter((word) => (KNOWN.test(name) ? NARROW.test(word) : /^\{files?\}$/.test(word)));
  if (!KNOWN.test(name)) return { dir, name, words: all.filter((word) => !narrow.includes(word)), extra: [], narrow };
  const joined = all.flatMap((word, at) => {
    const joins = (one: string = '', next: string = '-'): boolean =>
      (TAKES_VALUE.test(one) && !next.startsWith('-')) || (one === '--pretty' && next === 'false');
    return joins(all[at - 1], word) ? [] : joins(word, all[at + 1]) ? `${word}=${all[at + 1]}` : word;
  });
  const words = joined.filter(
    (word) => ![COSMETIC, EXTRA, NARROW].some((form) => form.test(word)) && !(name === 'vitest' && word === 'run'),
  );
  const tests = words.filter((word, at) => !words[at - 1]?.startsWith('-') && isPartOfSuite(root, dir, name, word));
  return {
    dir,
    name,
    words: words.filter((word) => !tests.includes(word)),
    extra: joined.filter((word) => EXTRA.test(word)),
    narrow: tests.length > 0 ? [...narrow, tests.toSorted().join(' ')] : narrow,
  };
}

/** Whether a runner that is given no path would run the tests at this one too. */
function isPartOfSuite(root: string, dir: string, runner: string, path: string): boolean {
  if (!/^(pytest|vitest|jest)$/.test(runner) || !existsSync(join(root, dir, path))) return false;
  const settings = ['pyproject.toml', 'pytest.ini', 'setup.cfg', 'tox.ini'].map((name) =>
    projectText(root, `${dir}/${name}`),
  );
  const searched = /^testpaths\s*=\s*(\[[^\]]*|.*)/m.exec(settings.join('\n'))?.[1]?.match(/[\w./-]+/g);
  return runner !== 'pytest' || !searched || searched.some((folder) => `${path}/`.startsWith(posix.join(folder, '/')));
}

const worksOf = (root: string, sensor: Sensor): Work[] =>
  programsOf(root, sensor).map((program) => workOf(root, program));
const keyOf = ({ dir, name, words }: Work): string => JSON.stringify([dir, name, words]);

/** A check that is given files does the same work as another only if it is given the same ones. */
function doers(root: string, sensor: Sensor): (work: Work, of: Sensor) => boolean {
  const own = worksOf(root, sensor);
  return (work, of) =>
    own.some(
      (mine) =>
        keyOf(mine) === keyOf(work) &&
        work.extra.every((word) => mine.extra.includes(word)) &&
        mine.narrow.every((word) => work.narrow.includes(word)) &&
        (!mine.narrow.some((word) => word.startsWith('{')) || String(sensor.files) === String(of.files)),
    );
}

/** Whether `wide` does all that `narrow` does. */
export function includes(root: string, wide: Sensor, narrow: Sensor): boolean {
  const does = doers(root, wide);
  const works = worksOf(root, narrow);
  return works.length > 0 && works.every((work) => does(work, narrow));
}

/** `wanted` in its order, each after those of `pool` that do all of its work and more. */
export function widestFirst<Item extends { sensor: Sensor }>(root: string, wanted: Item[], pool: Item[]): Item[] {
  const ordered = new Set<Item>();
  function place(item: Item): void {
    for (const other of pool) {
      if (other === item || ordered.has(other) || other.sensor.dir !== item.sensor.dir) continue;
      if (includes(root, other.sensor, item.sensor) && !includes(root, item.sensor, other.sensor)) place(other);
    }
    ordered.add(item);
  }
  wanted.forEach(place);
  return [...ordered];
}

/** A check with its verdict on the files as they are. `onAllChanges` marks one that was given every changed file. */
export type Judged = { sensor: Sensor; status: CheckRun['status']; onAllChanges?: boolean };

/** The names of the checks that have done all of this one's work between them; none if they have not. */
export function standIns(root: string, sensor: Sensor, judged: Judged[]): string[] {
  // A chain of programs ends at its first failure, so only its success speaks for them all.
  const others = judged
    .filter((other) => other.sensor.name !== sensor.name && other.status !== 'skipped')
    .filter((other) => other.status === 'passed' || worksOf(root, other.sensor).length === 1)
    .map((other) => ({ ...other, does: doers(root, other.sensor) }));
  const names = worksOf(root, sensor).map(
    (work) =>
      others.find((other) => other.does(work, sensor) || (other.onAllChanges && lintsAlike(root, other.sensor, work)))
        ?.sensor.name,
  );
  return names.every((name) => name !== undefined) ? [...new Set(names)] : [];
}

/** A linter that judges each file alone has nothing to find in the files that did not change. */
function lintsAlike(root: string, linter: Sensor, work: Work): boolean {
  if (!/^(ruff|flake8|biome|eslint)$/.test(work.name)) return false;
  const isAcrossFiles = (name: string): boolean =>
    /^\.?eslint/.test(name) && ACROSS_FILES.test(projectText(root, `${work.dir}/${name}`) ?? '');
  if (work.name === 'eslint' && namesIn(join(root, work.dir)).some(isAcrossFiles)) return false;
  const isTarget = (word: string, at: number): boolean =>
    !work.words[at - 1]?.startsWith('-') && existsSync(join(root, work.dir, word));
  const keys = [work, { ...work, words: work.words.filter((word, at) => !isTarget(word, at)) }].map(keyOf);
  return worksOf(root, linter).some((mine) => keys.includes(keyOf(mine)));
}
