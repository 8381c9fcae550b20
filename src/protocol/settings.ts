import { z } from 'zod';
import { Effort } from './model.ts';
import { MOST_ATTEMPTS } from './results.ts';

/** When Junior stops for a person: at the plan and every step; also at every write; at the plan only. */
export const ApprovalMode = z.enum(['steps', 'writes', 'plan']);
export type ApprovalMode = z.infer<typeof ApprovalMode>;

export const Verdict = z.enum(['allow', 'ask', 'deny']);

/**
 * A standing decision about a tool's name, the first words of a command, or what sandboxed commands may use: a host
 * (`name` or `localhost:port`), an outside folder to write in, a hidden path to read, or an exported variable that looks secret.
 */
export const Rule = z.object({
  on: z.enum(['tool', 'command', 'host', 'folder', 'read', 'variable']),
  match: z.string().min(1),
  verdict: Verdict,
  /** The granted folder that it holds in; absent for all. */
  folder: z.string().optional(),
});
export type Rule = z.infer<typeof Rule>;

/** Two rules on one subject cannot both hold: the later takes the other's place. */
export const isSameSubject = (one: Rule, other: Rule): boolean =>
  one.on === other.on && one.match === other.match && one.folder === other.folder;

const count = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().int().positive().default(fallback);
// Node's timers overflow past 24 days.
const seconds = (fallback: number): z.ZodDefault<z.ZodNumber> => z.number().positive().max(86_400).default(fallback);

export const Limits = z.object({
  callsPerStep: count(150),
  callsPerTask: count(500),
  /** Prompt and output tokens, summed over the task's model calls. */
  tokenBudget: count(30_000_000),
  outputTokens: count(16_384),
  thinkingTokens: count(8_192),
  /** The wait for a reply's first token, which covers loading, queueing and reading the prompt. */
  prefillSeconds: seconds(900),
  /** The longest silence once a reply has begun. */
  idleSeconds: seconds(120),
  toolSeconds: seconds(120),
  callsPerServer: count(4),
  /** How often failing checks send the agent back in one step. */
  reworkRounds: count(3),
  /** How many attempts a failing step gets, the first among them. */
  attempts: z.number().int().positive().max(MOST_ATTEMPTS).default(4),
  checkLines: count(40),
});
export type Limits = z.infer<typeof Limits>;

/** With a `command`, it is the user's own server, or takes the place of Junior's choice for a language that Junior knows. */
export const LanguageServerSetting = z
  .strictObject({
    on: z.boolean(),
    command: z.string().trim().min(1).max(2_000),
    extensions: z.array(z.string().regex(/^\.[\w+-]+$/, 'An extension starts with a dot, as in .lua')),
  })
  .partial();
export type LanguageServerSetting = z.infer<typeof LanguageServerSetting>;

export const Settings = z.object({
  approvals: ApprovalMode.default('steps'),
  planning: z.boolean().default(true),
  effort: Effort.default('medium'),
  /** Whether the independent reviewer checks a planned task. */
  review: z.boolean().default(true),
  limits: Limits.prefault({}),
  rules: z.array(Rule).default([]),
  /** Reworded prompts, by name. */
  prompts: z.record(z.string(), z.string()).default({}),
  /** By the language's name. */
  languageServers: z.record(z.string().regex(/^[a-z][\w+#-]{0,39}$/i), LanguageServerSetting).default({}),
  journalQuotaMb: count(2_048),
  theme: z.enum(['system', 'light', 'dark']).default('system'),
  /** The command that opens `file:line`; empty finds a running editor. */
  editor: z.string().default(''),
});
export type Settings = z.infer<typeof Settings>;
