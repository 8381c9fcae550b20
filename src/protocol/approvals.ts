import { z } from 'zod';
import { Finding, Sensor } from './checks.ts';
import { Rule } from './settings.ts';
import { Call, Intent } from './tools.ts';

/** A question that the task waits on. */
export const Approval = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('plan'), steps: z.array(z.string()), previous: z.array(z.string()).optional() }),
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
 * | sensors | keep them | skip them for this task, and pass the words on | decline |
 * | findings | dismiss them | send the feedback back for a fix | dismiss them |
 */
export const Decision = z.discriminatedUnion('verdict', [
  z.object({
    verdict: z.literal('approve'),
    steps: z.array(z.string().trim().min(1)).min(1).optional(),
    /** Of proposed sensors, the names of those to keep; by default, all. */
    sensors: z.array(z.string()).optional(),
    always: z.boolean().optional(),
    unsandboxed: z.boolean().optional(),
  }),
  z.object({ verdict: z.literal('revise'), feedback: z.string().trim().min(1) }),
  z.object({ verdict: z.literal('reject'), reason: z.string().optional() }),
]);
export type Decision = z.infer<typeof Decision>;

export function wordsOfUser(decision: Decision): string {
  if (decision.verdict === 'approve') return '';
  return decision.verdict === 'revise' ? decision.feedback : (decision.reason ?? '');
}

export function findingLines(findings: Finding[]): string {
  return findings.map(({ path, line, text }) => `- ${path}:${line}: ${text}`).join('\n');
}

/** The decision that sends findings back for a fix. */
export function fixOf(findings: Finding[]): Decision {
  return { verdict: 'revise', feedback: findingLines(findings) };
}

const CONTINUE = /^(continue|продолжить|继续)[.!。！]?$/iu;
const YES = /^(y|yes|ok|okay|да|ок|好|好的|是)[.!。！]?$/iu;

/** What a message typed while something waits means: only a bare word presses the button. A yes to findings fixes them. */
export function decisionFromText(text: string, approval?: Approval): Decision {
  const yes = YES.test(text.trim());
  if (yes && approval?.kind === 'findings') return fixOf(approval.findings);
  return yes || CONTINUE.test(text.trim()) ? { verdict: 'approve' } : { verdict: 'revise', feedback: text };
}
