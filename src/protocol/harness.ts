import { z } from 'zod';
import { type CheckLevel, CheckRun, Finding, type Sensor, SensorsFile } from './checks.ts';
import type { FileDiff } from './files.ts';
import type { Guide } from './hooks.ts';
import { request } from './request.ts';
import { ReviewTarget } from './review.ts';

/** How a sensor has behaved in a folder's tasks. `fired` counts the runs that found a new problem. */
export type SensorUse = { sensor: string; runs: number; fired: number; meanMs: number };

/** One run of a health check. `value` is what its `measure` found, or else the number of problems. */
export const HealthPoint = z.object({ at: z.number(), value: z.number().optional(), run: CheckRun });
export type HealthPoint = z.infer<typeof HealthPoint>;

/** A failure or a correction that keeps coming back, with what Junior proposes to do about it. */
export type Lesson = {
  id: string;
  source: 'failure' | 'correction';
  /** The latest occurrence, as it was reported or typed. */
  example: string;
  tasks: number;
  rule: string;
  /** Present once the rule is in the guide and has not helped: the request that turns it into a check. */
  task?: string;
};

export const PlantedFault = z.object({
  fault: z.string(),
  path: z.string(),
  line: z.number(),
  planted: z.string(),
  /** Null where it went unseen. */
  caughtBy: z.string().nullable(),
});
export type PlantedFault = z.infer<typeof PlantedFault>;

/** The outcome of "Test my sensors". `unable` names the sensors that could not run in the copy. */
export const Drill = z.object({ at: z.number(), faults: z.array(PlantedFault), unable: z.array(z.string()) });
export type Drill = z.infer<typeof Drill>;

export type AnalyserOffer = { language: string; tool: string; task: string };

export const JobKind = z.enum(['health', 'drill']);
export type JobKind = z.infer<typeof JobKind>;

export type HarnessView = {
  /** `scripted` marks a skill that brings scripts of its own. */
  guides: (Guide & { name: string; scripted: boolean })[];
  /** Null where the project has no sensors file, or a broken one; `problem` then says what is wrong with it. */
  file: SensorsFile | null;
  problem?: string;
  /** What was detected and is not in the file. */
  detected: Sensor[];
  /** Why a manifest or a CI file gave no checks. */
  undetected: string[];
  gitHooks: string[];
  review: { on: boolean; rules: string[] };
  use: SensorUse[];
  offers: AnalyserOffer[];
  lessons: Lesson[];
  health: { sensor: string; points: HealthPoint[]; task?: string }[];
  drill: Drill | null;
  /** `label` is the job's progress while it runs, and afterwards why it failed. */
  job: { kind: JobKind; running: boolean; label: string } | null;
};

export const LEVEL_NAMES: Record<CheckLevel, string> = {
  edit: 'After each edit',
  step: 'Before a step ends',
  commit: 'Before a commit',
  task: 'Before a task ends',
  health: 'Health',
};

const folder = z.object({ folder: z.string() });
const lesson = folder.extend({ lesson: z.string() });
const findings = z.object({ chat: z.string(), findings: z.array(Finding).min(1) });
const rule = z.string().trim().min(1).max(500);

export const harnessRequests = {
  'harness/get': request(folder).returns<HarnessView>(),
  /** `seen` is the file that was edited, or null for none. If the folder now holds another, nothing is saved. */
  'sensors/save': request(
    folder.extend({ file: SensorsFile, seen: SensorsFile.nullable().optional() }),
  ).returns<void>(),
  /** Starts a job and returns. Its progress and its outcome arrive as `harness` changes. */
  'harness/start': request(folder.extend({ job: JobKind })).returns<void>(),
  'harness/cancel': request(folder).returns<void>(),
  /** `hash` names the guide as the diff would leave it. `lesson/adopt` writes nothing else. */
  'lesson/preview': request(folder.extend({ rule })).returns<{ diff: FileDiff; hash: string }>(),
  'lesson/adopt': request(lesson.extend({ rule, hash: z.string() })).returns<void>(),
  'lesson/dismiss': request(lesson).returns<void>(),
  /** Takes a dismissal back. */
  'lesson/restore': request(lesson).returns<void>(),
  /** The names that a range can be made of, those with the latest commits first. */
  'review/branches': request(folder).returns<string[]>(),
  /** Starts a review in a new chat, and gives the chat's id. It is refused where there is nothing to review. */
  'review/start': request(folder.extend({ target: ReviewTarget })).returns<string>(),
  /** Has the reviewer check the chat's last task. The outcome is a `review.finished` event. */
  'review/run': request(z.object({ chat: z.string() })).returns<void>(),
  /** Sends findings back: to the task that waits on them, or else as a new task. */
  'review/fix': request(findings).returns<void>(),
  /** With no `findings`, all that are open. */
  'review/dismiss': request(findings.partial({ findings: true })).returns<void>(),
  'review/reopen': request(findings).returns<void>(),
};
