import { z } from 'zod';

export const CheckLevel = z.enum(['edit', 'step', 'commit', 'task', 'health']);
export type CheckLevel = z.infer<typeof CheckLevel>;

/** One run of one sensor. `inherited` means that it fails only as it did before the task. */
export const CheckRun = z.object({
  sensor: z.string(),
  level: CheckLevel,
  command: z.string().optional(),
  path: z.string().optional(),
  status: z.enum(['passed', 'failed', 'inherited', 'skipped']),
  /** What matters of the output. */
  summary: z.string(),
  /** The blob that holds all of it. */
  full: z.string().optional(),
  ms: z.number(),
});
export type CheckRun = z.infer<typeof CheckRun>;

/** `{file}` in a command stands for the file just edited, and `{files}` for all that changed. */
export const Sensor = z.object({ name: z.string(), level: CheckLevel, command: z.string() });
export type Sensor = z.infer<typeof Sensor>;

export const Finding = z.object({ path: z.string(), line: z.number(), text: z.string() });
export type Finding = z.infer<typeof Finding>;
