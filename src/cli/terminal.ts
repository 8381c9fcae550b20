import { openSync } from 'node:fs';
import { createInterface } from 'node:readline/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { ReadStream } from 'node:tty';
import { unlessFailed } from '../protocol/problem.ts';
import { visible, visibleJson, visibleLine } from '../protocol/visible.ts';

/** Set one as `process.exitCode`. A thrown `Problem` gives `failed`, and commander's `error()` gives `usage`. */
export const EXIT = { done: 0, failed: 1, usage: 2, needsPerson: 3, findings: 4 } as const;

const DEVICE = process.platform === 'win32' ? '\\\\.\\CONIN$' : '/dev/tty';
let onDevice = false;

export function hasTerminal(): boolean {
  return process.stderr.isTTY === true && (onDevice || process.stdin.isTTY === true);
}

/** For a command whose standard input was used up by piped text. */
export function askOnTerminalDevice(): void {
  onDevice = unlessFailed(() => new ReadStream(openSync(DEVICE, 'r+')).destroy()) !== undefined;
}

/** Results go to standard output. */
export function print(text: string): void {
  process.stdout.write(`${visible(text)}\n`);
}

/** Progress and questions go to standard error. */
export function printNote(text: string): void {
  process.stderr.write(`${visible(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${visibleJson(value)}\n`);
}

/** With --json the value, and otherwise its text. */
export function printAs({ json }: { json?: boolean }, value: unknown, text: string): void {
  if (json) printJson(value);
  else print(text);
}

/** The local date and time to the minute, in a form that sorts: 2026-03-01 14:05. */
export function timeText(at: number): string {
  return new Date(at).toLocaleString('sv').slice(0, 16);
}

/** With `afresh`, only what is typed once the question shows can answer it. */
type Asking = { withdrawn?: AbortSignal; afresh?: boolean };

const DRAIN_MS = 50;

async function dropTypedAhead(input: ReadStream): Promise<void> {
  // Raw, so that half a line goes too.
  input.setRawMode(true).resume();
  await sleep(DRAIN_MS);
  // On a busy machine the timer can fire with input still unread: one more turn of the loop reads it.
  await nextTurn();
  input.setRawMode(false).pause();
}

/** Undefined when the user presses Ctrl+C or Ctrl+D instead, or the question is `withdrawn`. */
export async function ask(question: string, { withdrawn, afresh }: Asking = {}): Promise<string | undefined> {
  const device = onDevice ? new ReadStream(openSync(DEVICE, 'r+')) : undefined;
  if (afresh) await dropTypedAhead(device ?? process.stdin);
  const lines = createInterface({ input: device ?? process.stdin, output: process.stderr, signal: withdrawn });
  const closed = new AbortController();
  lines.once('close', () => closed.abort());
  try {
    return (await lines.question(`${visibleLine(question)} `, { signal: closed.signal })).trim();
  } catch {
    return undefined;
  } finally {
    lines.close();
    device?.destroy();
  }
}

/** Asks unless `yes` was given. Without a yes it says what is left `undone`, and sets the exit code. */
export async function confirm(question: string, yes: boolean | undefined, undone: string): Promise<boolean> {
  if (yes || (hasTerminal() && /^y(es)?$/i.test((await ask(`${question} [y/N]`)) ?? ''))) return true;
  printNote(hasTerminal() ? undone : `${undone} Run this in a terminal, or add --yes.`);
  process.exitCode = hasTerminal() ? EXIT.failed : EXIT.needsPerson;
  return false;
}
