/** Eval runs and their results, and the words for them that the terminal and the window share. */
import { z } from 'zod';
import { CallStyle, Effort } from './model.ts';
import { request } from './request.ts';
import { RESULT_NAMES, TaskResult } from './results.ts';
import { Limits } from './settings.ts';
import { JsonObject } from './tools.ts';

export const Level = z.enum(['unit', 'task', 'journey']);

/** An empty list selects all. A name may be a glob. */
export const Selection = z.object({
  levels: z.array(Level).default([]),
  tags: z.array(z.string()).default([]),
  withoutTags: z.array(z.string()).default([]),
  names: z.array(z.string()).default([]),
});
export type Selection = z.infer<typeof Selection>;

/** What the user chooses about a run. What is left out comes from the settings or the model's profile. */
export const RunOptions = z.object({
  label: z.string().trim().max(200).default(''),
  rounds: z.number().int().min(1).max(1_000).default(5),
  threshold: z.number().min(0).max(1).default(0.8),
  concurrency: z.number().int().min(1).max(64).default(2),
  /** The first round's; each later round adds one. */
  seed: z.number().int().min(0).max(2_000_000_000).default(1),
  roundSeconds: z.number().positive().max(86_400).default(1_800),
  temperature: z.number().min(0).max(2).optional(),
  calls: CallStyle.optional(),
  planning: z.boolean().optional(),
  review: z.boolean().optional(),
  effort: Effort.optional(),
  attempts: Limits.shape.attempts.unwrap().optional(),
});
export type RunOptions = z.infer<typeof RunOptions>;

export const CaseSummary = z.object({
  name: z.string(),
  level: Level,
  tags: z.array(z.string()),
  description: z.string(),
  file: z.string(),
});
export type CaseSummary = z.infer<typeof CaseSummary>;

/** All that a run was started with, so that a resumed run goes on exactly as it began. */
export const EvalRun = RunOptions.omit({ temperature: true, calls: true, attempts: true }).extend({
  id: z.string(),
  started: z.number(),
  /** When it was deleted in the window. It is hidden, and goes for good once that can no longer be undone. */
  deleted: z.number().optional(),
  /** Null when every case is a unit case. `baseUrl` is there when the server was not Junior's chosen one. */
  model: z
    .object({
      name: z.string(),
      baseUrl: z.string().optional(),
      context: z.number(),
      calls: CallStyle,
      sampling: JsonObject,
    })
    .nullable(),
  planning: z.boolean(),
  review: z.boolean(),
  effort: Effort,
  /** A run that names no number of attempts made none. */
  limits: Limits.extend({ attempts: Limits.shape.attempts.unwrap().default(1) }),
  /** The reworded prompts, and a hash of the whole wording, built-in prompts included. */
  prompts: z.record(z.string(), z.string()),
  wording: z.string(),
  /** `blob` holds the case as it was, with its starting files. */
  cases: z.array(CaseSummary.extend({ blob: z.string() })),
});
export type EvalRun = z.infer<typeof EvalRun>;

/** One expectation, judged. A `violation` is a forbidden call or change. An `effect` is about what the folder holds. */
export const Mark = z.object({
  what: z.string(),
  met: z.boolean(),
  detail: z.string().optional(),
  violation: z.boolean().optional(),
  effect: z.boolean().optional(),
});
export type Mark = z.infer<typeof Mark>;

/** An `error` is the server's or the machine's failure, and says nothing of the model. */
export const Round = z.object({
  case: z.string(),
  round: z.number(),
  outcome: z.enum(['passed', 'failed', 'error']),
  error: z.string().optional(),
  marks: z.array(Mark),
  /** What Junior said of the round's last task, and null if that came to no result. An error or a unit case has none. */
  result: TaskResult.nullable().optional(),
  /** The result is one with which a command exits 0, and an expected effect does not hold. */
  falseSuccess: z.boolean().optional(),
  /** The chat that holds its trace. A unit case has none. */
  chat: z.string().optional(),
  steps: z.number(),
  tokens: z.number(),
  ms: z.number(),
});
export type Round = z.infer<typeof Round>;

export type Interval = { low: number; high: number };

export type ResultShare = { result: TaskResult | null; rounds: number; share: number };

/** The rate and the means leave errors out, and are null where no round was judged. */
export type Figures = {
  passed: number;
  failed: number;
  errors: number;
  rate: number | null;
  interval: Interval;
  violations: number;
  steps: number | null;
  tokens: number | null;
  ms: number | null;
  /** The results that occurred, among the rounds that recorded one. Where none did, `falseSuccesses` is null. */
  results: ResultShare[];
  falseSuccesses: number | null;
  /** What all the judged rounds cost, divided by those that passed. Null where none passed. */
  perFinished: { tokens: number; ms: number } | null;
};

/** A case is `undecided` while errors or rounds not yet run could still turn it either way. */
export type CaseResult = CaseSummary &
  Figures & { verdict: 'passed' | 'failed' | 'undecided'; wanted: number; rounds: Round[] };

export type RunSummary = Omit<EvalRun, 'cases'> & {
  status: 'running' | 'unfinished' | 'finished';
  done: number;
  total: number;
  caseCount: number;
  casesPassed: number;
  figures: Figures;
};
export type RunReport = RunSummary & { cases: CaseResult[] };

/** `p` is the chance of a difference this large if the two runs were alike. `difference` is second minus first. */
export type Contrast = { first: Figures; second: Figures; difference: number; p: number; significant: boolean };

export type Comparison = {
  first: RunSummary;
  second: RunSummary;
  /** How the two were set up differently. */
  changes: { what: string; first: string; second: string }[];
  cases: (Contrast & { name: string })[];
  overall: Contrast;
  leftOut: { name: string; why: string }[];
};

/** `programs` are what a case starts outside the sandbox. */
export type ListedCase = CaseSummary & { programs: string[] };
type CaseListing = { cases: ListedCase[]; problems: string[]; folder: string };

const run = z.object({ run: z.string() });

export const evalRequests = {
  /** The bundled cases, and the user's own in `folder`. */
  'eval/cases': request(z.object({})).returns<CaseListing>(),
  /** Newest first. */
  'eval/list': request(z.object({})).returns<RunSummary[]>(),
  'eval/report': request(run).returns<RunReport>(),
  'eval/compare': request(z.object({ first: z.string(), second: z.string() })).returns<Comparison>(),
  /** Answers with the run's id once the model is ready. The run goes on behind `changed` notices. */
  'eval/start': request(
    z.object({
      cases: z.array(z.string()).min(1),
      options: RunOptions /** Those that the user was shown. */,
      programs: z.array(z.string()).default([]),
    }),
  ).returns<string>(),
  'eval/resume': request(run).returns<void>(),
  /** Without a run, cancels the wait for the model. */
  'eval/cancel': request(run.partial()).returns<void>(),
  'eval/delete': request(run).returns<void>(),
  'eval/restore': request(run).returns<void>(),
  /** Turns the chat's last task into a case, and answers with its file and what the user should know. */
  'eval/save-case': request(
    z.object({ chat: z.string(), name: z.string().trim().min(1).max(100), good: z.boolean() }),
  ).returns<{ file: string; notes: string[] }>(),
};

export const PROGRAMS_WARNING = 'These cases start programs outside the sandbox, with all your rights:';

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export function intervalText({ interval }: Figures): string {
  return `${Math.round(interval.low * 100)}–${percent(interval.high)}`;
}

export function rateText(figures: Figures): string {
  return figures.rate === null ? '–' : `${percent(figures.rate)} (${intervalText(figures)})`;
}

const tokensText = (tokens: number): string => Math.round(tokens).toLocaleString('en-US');
const secondsText = (ms: number): string => `${(ms / 1000).toFixed(ms < 10_000 ? 1 : 0)} s`;

export function costsOf({ steps, tokens, ms }: Figures): { steps: string; tokens: string; time: string } {
  return {
    steps: steps?.toFixed(1) ?? '–',
    tokens: tokens === null ? '–' : tokensText(tokens),
    time: ms === null ? '–' : secondsText(ms),
  };
}

export const resultName = (result: TaskResult | null): string => (result ? RESULT_NAMES[result] : 'No result');

/** Rows of a name and a cell for each of `runs`. There are none where no round recorded a result. */
export function resultRows(...runs: Figures[]): string[][] {
  if (runs.every(({ results }) => results.length === 0)) return [];
  const row = (name: string, cell: (figures: Figures) => string | null): string[] => [
    name,
    ...runs.map((figures) => cell(figures) ?? '–'),
  ];
  function shareText({ results }: Figures, rounds: number | null): string | null {
    const all = results.reduce((sum, one) => sum + one.rounds, 0);
    return all === 0 || rounds === null ? null : `${percent(rounds / all)} (${rounds} of ${all})`;
  }
  const roundsWith = ({ results }: Figures, result: TaskResult | null): number =>
    results.find((one) => one.result === result)?.rounds ?? 0;
  return [
    ...[...TaskResult.options, null]
      .filter((result) => runs.some((figures) => roundsWith(figures, result) > 0))
      .map((result) => row(resultName(result), (figures) => shareText(figures, roundsWith(figures, result)))),
    row('False successes', (figures) => shareText(figures, figures.falseSuccesses)),
    row('Time per finished task', ({ perFinished }) => perFinished && secondsText(perFinished.ms)),
    row('Tokens per finished task', ({ perFinished }) => perFinished && tokensText(perFinished.tokens)),
  ];
}

export function setupText({ model, planning, effort, limits, prompts }: RunSummary): string {
  if (!model) return 'no model';
  const reworded = Object.keys(prompts).length > 0 ? [`reworded: ${Object.keys(prompts).join(', ')}`] : [];
  const attempts = limits.attempts === 1 ? 'attempts off' : `${limits.attempts} attempts`;
  const choices = [`planning ${planning ? 'on' : 'off'}`, `effort ${effort}`, attempts];
  return [model.name, `${model.calls} calls`, ...choices, ...reworded].join(' · ');
}

export const pText = (p: number): string => (p < 0.001 ? 'p < 0.001' : `p = ${p.toFixed(p < 0.1 ? 3 : 2)}`);

export function conclusionOf({ overall: { difference, p, significant }, cases }: Comparison): string {
  if (cases.length === 0) return 'These runs have no case in common, so they cannot be compared.';
  const points = Math.abs(Math.round(difference * 100));
  const gap = `The second run is ${points} points ${difference > 0 ? 'higher' : 'lower'}`;
  if (significant) return `${gap}, which is more than noise (${pText(p)}).`;
  return difference === 0 ? 'The two runs pass equally often.' : `${gap}, which could be noise (${pText(p)}).`;
}

/** Undefined for a round that recorded no result. */
export function roundResultText({ result, falseSuccess }: Round): string | undefined {
  return result === undefined ? undefined : resultName(result) + (falseSuccess ? ', a false success' : '');
}

/** Why a round did not pass. */
export function faultsOf({ error, marks }: Round): string[] {
  if (error) return [error];
  return marks.filter(({ met }) => !met).map(({ what, detail }) => `not met: ${what}${detail ? `\n${detail}` : ''}`);
}
