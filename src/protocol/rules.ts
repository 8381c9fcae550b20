import { z } from 'zod';

/** When Junior stops for a person: at the plan and every step; also at every write; at the plan only. */
export const ApprovalMode = z.enum(['steps', 'writes', 'plan']);
export type ApprovalMode = z.infer<typeof ApprovalMode>;

export const Verdict = z.enum(['allow', 'ask', 'deny']);
export type Verdict = z.infer<typeof Verdict>;

/** A standing decision about a tool's name, the first words of a command, or a host (`name` or `localhost:port`). */
export const Rule = z.object({
  on: z.enum(['tool', 'command', 'host']),
  match: z.string().min(1),
  verdict: Verdict,
  /** The granted folder that it holds in; absent for all. */
  folder: z.string().optional(),
});
export type Rule = z.infer<typeof Rule>;
