import type { Sensor, SensorRole } from '../../protocol/checks.ts';
import { recipesIn } from '../recipes.ts';
import type { Project } from './project.ts';

const TARGETS: [SensorRole, Sensor['level'], string[]][] = [
  ['lint', 'task', ['lint']],
  ['types', 'step', ['typecheck', 'type-check', 'types']],
  ['tests', 'step', ['test', 'tests', 'check']],
];

/** Make and just targets, for the roles that `found` leaves open: in any other they would run the same tool again. */
export function detectTargets({ root, dir }: Project, found: Sensor[]): Sensor[] {
  const runners = (['just', 'make'] as const).map((runner) => ({ runner, recipes: recipesIn(root, dir, runner) }));
  return TARGETS.filter(([role]) => found.every((sensor) => sensor.role !== role)).flatMap(([role, level, names]) => {
    const [command] = runners.flatMap(({ runner, recipes }) =>
      names.filter((name) => recipes.has(name)).map((name) => `${runner} ${name}`),
    );
    return command ? [{ name: command, level, role, command }] : [];
  });
}
