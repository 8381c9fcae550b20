/** Tells a loop from work. Anything new is progress: a call, what a call found, or a state of a file. */
import { hash } from 'node:crypto';
import type { FileChange } from '../protocol/files.ts';
import type { Call } from '../protocol/tools.ts';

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

/** Their second answer differs from their first ("already applied"), and is no news. */
const ANSWER_IS_NO_NEWS = new Set([
  'edit_file',
  'write_file',
  'move_file',
  'delete_file',
  'git_commit',
  'remember',
  'plan',
]);
const CLOCK_READINGS = /\d+(?:\.\d+)?\s?(?:ms|s|sec|seconds)\b|\d\d:\d\d:\d\d(?:\.\d+)?/g;

const digest = (text: string): string => hash('sha1', text, 'base64url').slice(0, 12);

/** The same for calls that do the same: a command is not a new one for having more time or other spacing. */
export function effectKey(call: Call): string {
  const { command } = call.args;
  const isCommand = call.name === 'run_command' && typeof command === 'string';
  return isCommand ? digest(command.replace(/\s+/g, '')) : callKey(call);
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

/** `found` is the call's result, or undefined where it only repeats an earlier one. */
export function noteCall(progress: Progress, call: Call, found: string | undefined): Progress {
  const key = callKey(call);
  const news =
    found === undefined || ANSWER_IS_NO_NEWS.has(call.name) ? [] : [digest(key + found.replace(CLOCK_READINGS, ''))];
  const fresh = unknownOf(progress, [key, ...news]);
  if (fresh.length > 0 || progress.changed) return { ...NO_PROGRESS, known: learn(progress, fresh) };
  return { ...progress, repeats: { ...progress.repeats, [key]: (progress.repeats[key] ?? 0) + 1 } };
}

export function isRepeating({ repeats }: Progress): boolean {
  return Object.keys(repeats).length > 0;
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
