import { z } from 'zod';

export const HookRun = z.object({
  event: z.string(),
  command: z.string(),
  source: z.string(),
  status: z.enum(['passed', 'blocked', 'failed', 'skipped']),
  output: z.string(),
  ms: z.number(),
});
export type HookRun = z.infer<typeof HookRun>;

/** An `AGENTS.md` file or a skill that entered the context. */
export const Guide = z.object({ kind: z.enum(['guide', 'skill']), path: z.string(), tokens: z.number() });
export type Guide = z.infer<typeof Guide>;

export const hookRequests = {};
