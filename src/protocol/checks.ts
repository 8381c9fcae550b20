import { z } from 'zod';

/** In the order of their cost. */
export const CheckLevel = z.enum(['edit', 'step', 'commit', 'task', 'health']);
export type CheckLevel = z.infer<typeof CheckLevel>;

/**
 * One run of one sensor. `inherited` means that it fails only as it did before the task, and `unknown` that it fails
 * and Junior cannot tell whether the task is the cause.
 */
export const CheckRun = z.object({
  sensor: z.string(),
  level: CheckLevel,
  command: z.string().optional(),
  path: z.string().optional(),
  status: z.enum(['passed', 'failed', 'inherited', 'unknown', 'skipped']),
  /** It was skipped because it could not run here. */
  unable: z.literal(true).optional(),
  /** It ran out of time. */
  hung: z.literal(true).optional(),
  /** It was skipped because these checks did its work. */
  sameAs: z.array(z.string()).optional(),
  /** How many tests or diagnostics the status is about, and the first of them. */
  failing: z.object({ count: z.number(), first: z.array(z.string()) }).optional(),
  /** A hash of what the verdict rests on. While that stays the same, the check is not run again. */
  inputs: z.string().optional(),
  /** What matters of the output. */
  summary: z.string(),
  /** The blob that holds all of it. */
  full: z.string().optional(),
  ms: z.number(),
});
export type CheckRun = z.infer<typeof CheckRun>;

/** The two checks that no project has to set up. */
export const SYNTAX = 'syntax';
export const GIT_HOOKS = 'git hooks';

/** In the order that sensors of one level run, until their durations are known. */
export const SensorRole = z.enum(['format', 'lint', 'types', 'tests', 'build', 'e2e']);
export type SensorRole = z.infer<typeof SensorRole>;

function isPattern(source: string): boolean {
  try {
    return RegExp(source) instanceof RegExp;
  } catch {
    return false;
  }
}

/** `{file}` in a command stands for the file just edited, and `{files}` for all that changed. */
export const Sensor = z.strictObject({
  name: z.string().trim().min(1).max(80),
  level: CheckLevel,
  command: z
    .string()
    .trim()
    .min(1)
    .max(4_000)
    .regex(/^[^\0]*$/, 'A command cannot hold a NUL character.'),
  /** The folder of a package: the command runs there. */
  dir: z
    .string()
    .max(500)
    .regex(/^(?![/\\]|\w:|(.*[/\\])?\.\.([/\\]|$))[^\0]+$/, 'Give a folder inside the project, such as packages/api.')
    .optional(),
  role: SensorRole.optional(),
  /** Globs. The sensor runs only when a file that matches has changed, and is given only those. */
  files: z.array(z.string().min(1).max(500)).optional(),
  seconds: z.number().positive().max(86_400).optional(),
  /** For a health check: the first group of this pattern, in the output, is the figure whose trend is drawn. */
  measure: z.string().max(500).refine(isPattern, 'Not a regular expression.').optional(),
});
export type Sensor = z.infer<typeof Sensor>;

export const SENSORS_PATH = '.junior/sensors.json';
export const REVIEW_RULES = 3;
export const MOST_SENSORS = 100;

export const SensorsFile = z.strictObject({
  sensors: z
    .array(Sensor)
    .max(MOST_SENSORS)
    .superRefine((sensors, context) => {
      sensors.forEach(({ name, level }, index) => {
        const refuse = (field: string, message: string): void =>
          context.addIssue({ code: 'custom', path: [index, field], message });
        if ([SYNTAX, GIT_HOOKS, ...sensors.slice(0, index).map((other) => other.name)].includes(name))
          refuse('name', `"${name}" is taken; each sensor needs its own name.`);
        if (level === 'commit') refuse('level', "This level is the repository's git hooks; add the command to those.");
      });
    }),
  /** What the reviewer holds a diff to. Without any, they are picked from the project's guide. */
  reviewRules: z.array(z.string().trim().min(1).max(500)).max(REVIEW_RULES).optional(),
  /** Runs the health checks this often, while Junior is open and idle. */
  healthEveryHours: z.number().min(1).max(8_760).optional(),
});
export type SensorsFile = z.infer<typeof SensorsFile>;

/** `removed`: the change deletes or empties the file, so `line` counts in the file as it was. */
export const Finding = z.object({
  path: z.string(),
  line: z.number(),
  text: z.string(),
  removed: z.literal(true).optional(),
});
export type Finding = z.infer<typeof Finding>;

/** The latest run of each sensor, per file where it checks single files: where the checks stand now. */
export function latestRuns(runs: CheckRun[]): CheckRun[] {
  return [...new Map(runs.map((run) => [`${run.sensor}\0${run.path ?? ''}`, run])).values()];
}
