import type { Sensor } from '../../protocol/checks.ts';
import type { AnalyserOffer } from '../../protocol/harness.ts';
import { jsonFault, requireJson } from '../../workspace/json-fault.ts';
import { detectGo } from './go.ts';
import { detectJavaScript } from './javascript.ts';
import { detectPhp } from './php.ts';
import { detectPipelines } from './pipelines.ts';
import { openProject } from './project.ts';
import { detectPython } from './python.ts';
import { detectRust } from './rust.ts';

const MOST = 40;

const JSON_MANIFESTS = ['package.json', 'composer.json'];

/** `problems` name the files that could not be parsed, and so gave no checks. */
type Detection = { sensors: Sensor[]; offers: AnalyserOffer[]; problems: string[] };

/** The checks that a project's own files say it uses. It only reads: nothing is run and nothing is written. */
export async function detect(root: string): Promise<Detection> {
  const project = openProject(root);
  const found = [detectJavaScript, detectPython, detectGo, detectRust, detectPhp].map((detector) => detector(project));
  const pipelines = await detectPipelines(project);
  const all = [...found.flatMap(({ sensors }) => sensors.filter((sensor) => sensor !== false)), ...pipelines.sensors];
  const sensors = all.filter((sensor, index) => all.findIndex((other) => isSame(sensor, other)) === index);
  const broken = JSON_MANIFESTS.flatMap((path) => {
    const fault = jsonFault(project.text(path) || '{}');
    return fault
      ? `${path} is not valid JSON, so no checks were taken from it: ${fault.what} at line ${fault.line}.`
      : [];
  });
  return {
    sensors: sensors.slice(0, MOST),
    offers: found.flatMap(({ offer }) => offer || []),
    problems: [...broken, ...pipelines.problems],
  };
}

/** For a command that was asked for the checks: a manifest that cannot be read must not pass as one that has none. */
export async function detectOrRefuse(root: string, onNotice?: (text: string) => void): Promise<Sensor[]> {
  const project = openProject(root);
  for (const path of JSON_MANIFESTS.filter(project.exists)) requireJson(path, project.text(path));
  const { sensors, problems } = await detect(root);
  for (const problem of problems) onNotice?.(problem);
  return sensors;
}

export function isSame(one: Sensor, other: Sensor): boolean {
  const plain = ({ command }: Sensor): string => command.replace(/^(npm|pnpm|yarn) run /, '$1 ');
  return one.name === other.name || plain(one) === plain(other);
}
