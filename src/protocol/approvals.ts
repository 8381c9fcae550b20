import { z } from 'zod';
import { Finding, Sensor } from './checks.ts';
import { GoalCommands } from './results.ts';
import { Rule } from './settings.ts';
import { Call, Intent } from './tools.ts';

/** For how long the user opens what the sandbox blocked. */
export const AccessScope = z.enum(['once', 'task', 'always']);
export type AccessScope = z.infer<typeof AccessScope>;

/**
 * `targets` are hosts, `localhost:port`s, outside folders to write in, and `read:` followed by a hidden path. With none,
 * the command is a hook that has no sandbox to run in.
 */
export const AccessQuestion = z.object({
  command: z.string(),
  targets: z.array(z.string()),
  /** The command may change nothing, and wants a local port. No rule opens that, so "always" is not offered. */
  early: z.boolean().optional(),
});
export type AccessQuestion = z.infer<typeof AccessQuestion>;

/** A target as a rule would name it. */
export type Opening = { on: 'host' | 'folder' | 'read'; match: string };

export const readTarget = (path: string): string => `read:${path}`;

export function openingOf(target: string): Opening {
  if (target.startsWith(readTarget('/'))) return { on: 'read', match: target.slice(readTarget('').length) };
  return { on: target.startsWith('/') ? 'folder' : 'host', match: target };
}

export const isFolderTarget = (target: string): boolean => openingOf(target).on === 'folder';

export const EARLY_WARNING = 'This command is meant to change nothing, but what it does at that port cannot be undone.';

const VERBS = { host: 'reach', folder: 'write in', read: 'read' };

/** What allowing them lets a command do, such as "reach example.com and write in /opt/data". */
export function accessWords(targets: string[]): string {
  if (targets.length === 0) return 'run with all your rights';
  const byKind = Map.groupBy(targets.map(openingOf), ({ on }) => on);
  return [...byKind].map(([on, some]) => `${VERBS[on]} ${some.map(({ match }) => match).join(', ')}`).join(' and ');
}

/** A question that the task waits on. */
export const Approval = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('plan'),
    steps: z.array(z.string()),
    previous: z.array(z.string()).optional(),
    /** The commands that must pass for the task to be done. */
    goal: z.array(z.string()).optional(),
  }),
  z.object({ kind: z.literal('step'), index: z.number(), summary: z.string(), failing: z.boolean() }),
  z.object({
    kind: z.literal('call'),
    call: Call,
    intent: Intent,
    hash: z.string(),
    why: z.string(),
    /** The rules that "always allow" would add; none where it is not offered. */
    always: z.array(Rule),
    /** Only a person may approve it: `--yes` does not. */
    personal: z.boolean(),
  }),
  z.object({ kind: z.literal('question'), question: z.string(), options: z.array(z.string()) }),
  /** The command has ended, and the sandbox had refused it these. */
  AccessQuestion.extend({ kind: z.literal('access') }),
  z.object({ kind: z.literal('sensors'), sensors: z.array(Sensor) }),
  z.object({ kind: z.literal('findings'), findings: z.array(Finding) }),
]);
export type Approval = z.infer<typeof Approval>;

/**
 * | | approve | revise | reject |
 * |---|---|---|---|
 * | plan | run it, as edited | plan again | end the task |
 * | step | continue | rework it | undo it and end the task |
 * | call | run it | refuse, with the reason | refuse, with the reason |
 * | question | leave it to the model | answer it | leave it to the model |
 * | access | allow it | refuse, and pass the words on | refuse |
 * | sensors | keep them | skip them for this task, and pass the words on | decline |
 * | findings | dismiss them | send the feedback back for a fix | dismiss them |
 */
export const Decision = z.discriminatedUnion('verdict', [
  z.object({
    verdict: z.literal('approve'),
    steps: z.array(z.string().trim().min(1)).min(1).optional(),
    /** Of a plan; by default, as it was shown. */
    goal: GoalCommands.optional(),
    /** Of proposed sensors, the names of those to keep; by default, all. */
    sensors: z.array(z.string()).optional(),
    always: z.boolean().optional(),
    unsandboxed: z.boolean().optional(),
    /** Of access; by default, once. */
    scope: AccessScope.optional(),
  }),
  z.object({
    verdict: z.literal('revise'),
    feedback: z.string().trim().min(1),
    /** The findings that `feedback` asks to fix. Without them it is the user's own words. */
    findings: z.array(Finding).optional(),
  }),
  z.object({ verdict: z.literal('reject'), reason: z.string().optional() }),
]);
export type Decision = z.infer<typeof Decision>;

export function wordsOfUser(decision: Decision): string {
  if (decision.verdict === 'approve') return '';
  return decision.verdict === 'revise' ? decision.feedback : (decision.reason ?? '');
}

/** For how long a decision about access allows it. Null refuses. */
export function scopeOf(decision: Decision): AccessScope | null {
  return decision.verdict === 'approve' ? (decision.scope ?? 'once') : null;
}

export function findingLines(findings: Finding[]): string {
  return findings.map(({ path, line, text }) => `- ${path}:${line}: ${text}`).join('\n');
}

/** The decision that sends findings back for a fix. */
export function fixOf(findings: Finding[]): Decision {
  return { verdict: 'revise', feedback: findingLines(findings), findings };
}

const CONTINUE = /^(continue|продолжить|继续)[.!。！]?$/iu;
const YES = /^(y|yes|ok|okay|да|ок|好|好的|是)[.!。！]?$/iu;

/** What a message typed while something waits means: only a bare word presses the button. A yes to findings fixes them. */
export function decisionFromText(text: string, approval?: Approval): Decision {
  if (approval?.kind === 'question') return { verdict: 'revise', feedback: optionNumbered(text, approval) ?? text };
  const yes = YES.test(text.trim());
  if (yes && approval?.kind === 'findings') return fixOf(approval.findings);
  return yes || CONTINUE.test(text.trim()) ? { verdict: 'approve' } : { verdict: 'revise', feedback: text };
}

/** Where the options are numbers themselves, a number is the answer, and no position. */
function optionNumbered(text: string, { options }: { options: string[] }): string | undefined {
  const isPosition = /^\d+$/.test(text.trim()) && !options.some((option) => /^\d/.test(option));
  return isPosition ? options[Number(text) - 1] : undefined;
}
