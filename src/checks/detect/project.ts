import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { CheckLevel, Sensor, SensorRole } from '../../protocol/checks.ts';
import type { AnalyserOffer } from '../../protocol/harness.ts';
import { fieldsOf, tryJson } from '../../protocol/tools.ts';
import { namesIn, projectText } from '../../workspace/project-file.ts';

/** A folder as detection sees it. What cannot be read counts as absent: detection only ever proposes. */
export type Project = {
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

export function openProject(root: string): Project {
  const top = namesIn(root);
  return {
    has: (name) => top.some((entry) => name.test(entry)),
    exists: (path) => existsSync(join(root, path)),
    list: (folder) => namesIn(join(root, folder)),
    text: (path) => projectText(root, path) ?? '',
  };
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
