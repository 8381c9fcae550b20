import { type Sensor, SensorRole } from '../protocol/checks.ts';
import { allFiles, globFilter } from '../workspace/listing.ts';
import { takesFiles, takesOneFile } from './run.ts';

/** One run of a sensor that is due, with the files that it is given. */
export type Probe = { sensor: Sensor; paths: string[] };

/** The runs that a set of changed files calls for. A deleted file wakes a sensor but is never handed to it. */
export async function probesFor(
  root: string,
  sensors: Sensor[],
  present: string[],
  deleted: string[] = [],
): Promise<Probe[]> {
  const probes: Probe[] = [];
  for (const sensor of sensors) {
    const filters = await Promise.all((sensor.files ?? []).map((glob) => globFilter(root, { glob })));
    const matches = (path: string): boolean => !filters.length || filters.some((filter) => filter(path));
    const paths = present.filter(matches);
    if (takesOneFile(sensor)) for (const path of paths) probes.push({ sensor, paths: [path] });
    else if (paths.length || (!takesFiles(sensor) && deleted.some(matches))) probes.push({ sensor, paths });
  }
  return probes;
}

/** By measured time where all have been timed, otherwise by kind. A formatter always goes first: it changes the file. */
export function cheapestFirst(
  sensors: Sensor[],
  meanMs: (name: string) => number | undefined = () => undefined,
): Sensor[] {
  const timed = sensors.every(({ name }) => meanMs(name) !== undefined);
  const cost = ({ name, role = 'tests' }: Sensor): number =>
    role === 'format' ? -1 : timed ? (meanMs(name) ?? 0) : SensorRole.options.indexOf(role);
  return sensors.toSorted((a, b) => cost(a) - cost(b));
}

/** The runs that cover the whole folder, in as few processes as each command allows. */
export async function everyProbe(root: string, sensors: Sensor[]): Promise<Probe[]> {
  const files = sensors.some(takesFiles) ? (await allFiles(root, {})).sort() : [];
  const each = sensors.map(async (sensor): Promise<Probe[]> => {
    if (!takesFiles(sensor)) return [{ sensor, paths: [] }];
    const probes = await probesFor(root, [sensor], files);
    const together = probes.length > 0 && !sensor.command.includes('{file}');
    return together ? [{ sensor, paths: probes.flatMap(({ paths }) => paths) }] : probes;
  });
  return (await Promise.all(each)).flat();
}
