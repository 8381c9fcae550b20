import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckLevel, Sensor, SensorRole } from '../../protocol/checks.ts';
import type { AnalyserOffer } from '../../protocol/harness.ts';
import { fieldsOf, tryJson } from '../../protocol/tools.ts';
import { namesIn, projectText } from '../../workspace/project-file.ts';

/** A folder as detection sees it. What cannot be read counts as absent: detection only ever proposes. */
export type Project = {
  root: string;
  /** The folder's path from `root`. All other paths start from the folder. */
  dir: string;
  /** The top of the whole, for a package below it. */
  top?: Project;
  /** For an opened folder that is itself a package: the top of its repository, whose tools serve it too. */
  outer?: Project;
  /** Whether a name at the top of the folder matches. */
  has(name: RegExp): boolean;
  exists(path: string): boolean;
  list(folder: string): string[];
  text(path: string): string;
};

/** What one ecosystem's files say. `false` stands for a tool that the project does not use. */
export type Detected = { sensors: (Sensor | false)[]; offer?: AnalyserOffer | false };

/**
 * The time limit of a step's check that compiles. Its first run fills the sandbox's empty cache with the project's
 * dependencies, and Go's with the standard library too. Cut short, that would be held against the task.
 */
export const COMPILING_SECONDS = 1_200;

const TASK_FILES =
  /^(GNUmakefile|[Mm]akefile|\.?[Jj]ustfile|tox\.ini|noxfile\.py|Taskfile\.ya?ml|pyproject\.toml|\.pre-commit-config\.yaml|lefthook\.ya?ml|\.gitlab-ci\.yml|\.?lint-?staged.*)$/;

export function openProject(root: string, dir: string = '.', top?: Project): Project {
  const folder = join(root, dir);
  const names = namesIn(folder);
  return {
    root,
    dir,
    top,
    has: (name) => names.some((entry) => name.test(entry)),
    exists: (path) => existsSync(join(folder, path)),
    list: (path) => namesIn(join(folder, path)),
    text: (path) => projectText(root, join(dir, path)) ?? '',
  };
}

/** The text of all that starts the project's tools: scripts, targets, hooks and CI. It shows which are really in use. */
export function invocationsIn(project: Project): string {
  const within = (folder: string): string[] => project.list(folder).map((name) => `${folder}/${name}`);
  const files = [
    ...project.list('.').filter((name) => TASK_FILES.test(name)),
    ...['.github/workflows', '.husky'].flatMap(within),
    ...within('scripts').filter((path) => /format|fmt|lint|check/.test(path)),
  ];
  const { scripts, 'lint-staged': staged } = manifestOf(project, 'package.json');
  const texts = [...files.map(project.text), JSON.stringify([scripts, staged], null, 1)];
  return [...texts, project.top ? invocationsIn(project.top) : ''].join('\n').replace(/(^|[ \t])#.*/gm, '');
}

export function manifestOf(project: Project, path: string): Record<string, unknown> {
  return fieldsOf(tryJson(project.text(path)));
}

/** Makes the sensors that watch one language's files. */
export function watching(
  files: string[],
): (name: string, level: CheckLevel, role: SensorRole, command: string) => Sensor {
  return (name, level, role, command) => ({ name, level, role, files, command });
}

export function analyserOffer(language: string, tool: string, how: string): AnalyserOffer {
  const task = `Add ${tool} to this project as its static analyser. ${how} Start at a level that the code passes today, without changing what the code does, and add it to .junior/sensors.json as a "step" sensor with the role "types".`;
  return { language, tool, task };
}
