import type { Sensor } from '../../../protocol/checks.ts';
import type { AnalyserOffer } from '../../../protocol/harness.ts';
import { requireJson } from '../../json-fault.ts';
import { detectGo } from './go.ts';
import { detectJavaScript } from './javascript.ts';
import { detectPhp } from './php.ts';
import { detectPipelines } from './pipelines.ts';
import { openProject } from './project.ts';
import { detectPython } from './python.ts';
import { detectRust } from './rust.ts';

const MOST = 40;

/** The checks that a project's own files say it uses. It only reads: nothing is run and nothing is written. */
export async function detect(root: string): Promise<{ sensors: Sensor[]; offers: AnalyserOffer[] }> {
  const project = openProject(root);
  const found = [detectJavaScript, detectPython, detectGo, detectRust, detectPhp].map((detector) => detector(project));
  const all = [
    ...found.flatMap(({ sensors }) => sensors.filter((sensor) => sensor !== false)),
    ...(await detectPipelines(project)),
  ];
  const sensors = all.filter((sensor, index) => all.findIndex((other) => isSame(sensor, other)) === index);
  return { sensors: sensors.slice(0, MOST), offers: found.flatMap(({ offer }) => offer || []) };
}

/** For a command that was asked for the checks: a manifest that cannot be read must not pass as one that has none. */
export async function detectOrRefuse(root: string): Promise<Sensor[]> {
  const project = openProject(root);
  for (const path of ['package.json', 'composer.json'].filter(project.exists)) requireJson(path, project.text(path));
  return (await detect(root)).sensors;
}

export function isSame(one: Sensor, other: Sensor): boolean {
  const plain = ({ command }: Sensor): string => command.replace(/^(npm|pnpm|yarn) run /, '$1 ');
  return one.name === other.name || plain(one) === plain(other);
}
