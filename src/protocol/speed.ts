/** The settings that make a managed server fast, and what measuring them found. */
import { z } from 'zod';
import { countOf } from './sizes.ts';

/** An option for each setting, both by name. A setting that is left out has its usual one. */
export const Picks = z.record(z.string(), z.string());
export type Picks = z.infer<typeof Picks>;

/** What a server was started with. */
export const SpeedInUse = z.object({
  picks: Picks,
  labels: z.array(z.string()),
  /** Says why the server is slower than it could be. */
  note: z.string().optional(),
  /** How many requests it works on at once, where it cannot be asked. */
  slots: z.number().optional(),
  /** What tuning could try instead, the likeliest first. */
  others: z.array(z.object({ setting: z.string(), option: z.string(), label: z.string() })),
});
export type SpeedInUse = z.infer<typeof SpeedInUse>;

export const Workload = z.enum(['prompt', 'rewrite', 'edit', 'fresh', 'four']);
export type Workload = z.infer<typeof Workload>;

/** Tokens per second: read for `prompt`, and written for the others. */
export const Speeds = z.record(Workload, z.number());
export type Speeds = z.infer<typeof Speeds>;

const Trial = z.object({
  label: z.string(),
  outcome: z.enum(['kept', 'slower', 'level', 'self-test', 'failed', 'untried']),
  /** Its speed over that of the best before it. */
  ratio: z.number().optional(),
  why: z.string().optional(),
});
export type Trial = z.infer<typeof Trial>;

export const Tuning = z.object({
  picks: Picks,
  before: Speeds,
  after: Speeds,
  /** The least gain that counted, as a share. */
  noise: z.number(),
  trials: z.array(Trial),
});
export type Tuning = z.infer<typeof Tuning>;

export const workloadTitles: Record<Workload, string> = {
  prompt: 'Long prompt',
  rewrite: 'Rewritten file',
  edit: 'Edit',
  fresh: 'Fresh code',
  four: 'Four at once',
};

export function rateOf(tokensPerSecond: number): string {
  return tokensPerSecond < 100 ? tokensPerSecond.toFixed(1) : countOf(tokensPerSecond);
}

const OUTCOMES: Record<Trial['outcome'], string> = {
  kept: 'kept',
  slower: 'slower',
  level: 'no clear gain',
  'self-test': 'faster, but it failed the self-test',
  failed: 'it did not run',
  untried: 'there was no time to try it',
};

export function trialText({ label, outcome, ratio, why }: Trial): string {
  return `With ${label}: ${OUTCOMES[outcome]}${ratio ? ` (${ratio.toFixed(2)}×)` : ''}.${why ? ` ${why}` : ''}`;
}

export function tuningVerdict({ trials, noise }: Tuning): string {
  const kept = trials.filter(({ outcome }) => outcome === 'kept').length;
  const what = kept === 0 ? 'The settings stay as they were' : `Junior changed ${kept} setting${kept > 1 ? 's' : ''}`;
  return `${what}. A gain counted from ${Math.round(noise * 100)}%.`;
}

export function speedText({ labels }: SpeedInUse): string {
  return labels.length > 0 ? `Speed settings: ${labels.join(', ')}.` : 'No speed settings are on.';
}
