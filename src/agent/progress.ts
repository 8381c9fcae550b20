/** Tells a loop from work. Anything new is progress: a call, what a call found, or a state of a file. */
import { hash } from 'node:crypto';
import type { FileChange } from '../protocol/files.ts';
import type { Call, ToolResult, ToolTraits } from '../protocol/tools.ts';

export type Progress = {
  known: string[];
  /** How often each call was repeated since the last progress. */
  repeats: Record<string, number>;
  nudged: boolean;
  /** A file reached a new state during the call that is running. */
  changed: boolean;
};

export const NO_PROGRESS: Progress = { known: [], repeats: {}, nudged: false, changed: false };

/** Enough to see a cycle of 200 calls. */
const REMEMBERED = 600;
const NUDGE_AT_ROUND = 3;
const PAUSE_AT_ROUND = 5;

/** A call that succeeds with nothing new but its timings may be a benchmark, and counts as this much of a repeat. */
const TIMED_REPEAT = 1 / 8;
const CLOCK_READINGS = /\d+(?:\.\d+)?\s?(?:ms|s|sec|seconds)\b|\d\d:\d\d:\d\d(?:\.\d+)?/g;

const digest = (text: string): string => hash('sha1', text, 'base64url').slice(0, 12);

/** The same for calls that do the same: a command is not a new one for having more time or other spacing. */
export function effectKey(call: Call, kind: ToolTraits['intent'] | undefined): string {
  return kind === 'command' ? digest(String(call.args.command).replace(/\s+/g, '')) : callKey(call);
}

export function callKey(call: Call): string {
  const args = Object.entries(call.args).sort(([a], [b]) => (a < b ? -1 : 1));
  return digest(call.name + JSON.stringify(args));
}

export function noteChanges(progress: Progress, changes: FileChange[]): Progress {
  const fresh = unknownOf(
    progress,
    changes.map(({ path, after }) => digest(`${path}\0${after?.hash}`)),
  );
  return fresh.length === 0 ? progress : { ...progress, known: learn(progress, fresh), changed: true };
}

/** `found` is the call's result, where that can be news. */
export function noteCall(progress: Progress, call: Call, found: ToolResult | undefined): Progress {
  const key = callKey(call);
  const fresh = unknownOf(progress, found ? [key, digest(key + found.text.replace(CLOCK_READINGS, ''))] : [key]);
  const timings = found && !found.failed ? unknownOf(progress, [digest(key + found.text)]) : [];
  const known = learn(progress, [...new Set([...fresh, ...timings])]);
  if (fresh.length > 0 || progress.changed) return { ...NO_PROGRESS, known };
  const repeats = (progress.repeats[key] ?? 0) + (timings.length > 0 ? TIMED_REPEAT : 1);
  return { ...progress, known, repeats: { ...progress.repeats, [key]: repeats } };
}

export function isRepeating({ repeats }: Progress): boolean {
  return Object.values(repeats).some((count) => count >= 1);
}

export function loopVerdict(progress: Progress): 'pause' | 'nudge' | undefined {
  const round = 1 + Math.max(0, ...Object.values(progress.repeats));
  if (round >= PAUSE_AT_ROUND && progress.nudged) return 'pause';
  return round >= NUDGE_AT_ROUND && !progress.nudged ? 'nudge' : undefined;
}

function unknownOf(progress: Progress, marks: string[]): string[] {
  return marks.filter((mark) => !progress.known.includes(mark));
}

function learn(progress: Progress, marks: string[]): string[] {
  return [...progress.known, ...marks].slice(-REMEMBERED);
}
