import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import type { Readable, Writable } from 'node:stream';
import { codeOf, messageOf, Problem } from '../../protocol/problem.ts';
import { CUT_MARK } from '../../protocol/tools.ts';
import { startTree } from './tree.ts';

export type RunOptions = {
  /** A shell line, or a program and its arguments. */
  command: string | string[];
  cwd: string;
  /** Laid over Junior's own environment. `undefined` removes a variable. */
  env?: NodeJS.ProcessEnv;
  stdin?: string;
  /** `Infinity` for no limit. */
  seconds: number;
  /** How long it has waited for a person so far, which the limit does not count. */
  heldMs?(): number;
  signal?: AbortSignal;
  onOutput?(text: string): void;
  /** Takes over the process's input, in place of `stdin`. */
  onStart?(pid: number, input: Writable): void;
  /** Takes over both its input and its output. Only its errors are then recorded. */
  talk?(input: Writable, output: Readable): void;
  /** The most characters kept of each stream; past that the middle is dropped. */
  keep?: number;
};

/** `output` is both streams as they arrived. `exitCode` is null after a timeout, and 127 for a missing program. */
export type Ran = { exitCode: number | null; stdout: string; stderr: string; output: string; timedOut: boolean };

const KEEP = 4_000_000;
/** How long output is awaited after the program exits, since a background child can hold the pipes open for ever. */
const DRAIN_MS = 100;
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Whatever would wait for a person fails at once instead. */
export const UNATTENDED = {
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_MERGE_AUTOEDIT: 'no',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  PIP_NO_INPUT: '1',
  DEBIAN_FRONTEND: 'noninteractive',
  PYTHONUNBUFFERED: '1',
  // On Windows, Python would write to a pipe in the system's code page, and fail on any other letter.
  PYTHONIOENCODING: 'utf-8',
  // With `dumb`, or with NO_COLOR, tests of colours and of line editing fail that pass in a terminal.
  TERM: 'xterm',
  // A top-level bash whose input is a socket, as Node's pipes are, takes itself for a remote login and reads .bashrc.
  SHLVL: '1',
  FORCE_COLOR: undefined,
  ELECTRON_RUN_AS_NODE: undefined,
  JUNIOR_API_KEY: undefined,
};

/** Runs a command with no sandbox, and ends all that it started. An abort throws its reason once the tree has ended. */
export async function runProcess(options: RunOptions): Promise<Ran> {
  const { command, cwd, signal, keep = KEEP } = options;
  signal?.throwIfAborted();
  if (!existsSync(cwd)) throw new Problem(`The folder ${cwd} no longer exists, so nothing can run in it.`);
  const { child, end } = start(command, cwd, { ...process.env, PWD: cwd, ...UNATTENDED, ...options.env });

  const kept = { stdout: capture(keep), stderr: capture(keep), output: capture(keep) };
  const record = (stream: 'stdout' | 'stderr', text: string): void => {
    kept[stream].add(text);
    kept.output.add(text);
    options.onOutput?.(text);
  };
  if (!options.talk) child.stdout.setEncoding('utf8').on('data', (text: string) => record('stdout', text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => record('stderr', text));
  if (options.talk) options.talk(child.stdin, child.stdout);
  else if (options.onStart && child.pid) options.onStart(child.pid, child.stdin);
  else child.stdin.end(options.stdin);

  let timedOut = false;
  const started = performance.now();
  const expire = (): void => {
    const held = options.heldMs?.() ?? 0;
    const left = options.seconds * 1000 + held - (performance.now() - started);
    if (held > 0 && left > 0) {
      timer = setTimeout(expire, Math.min(Math.max(left, 50), LONGEST_TIMER_MS));
      return;
    }
    timedOut = true;
    void end();
  };
  let timer = setTimeout(expire, Math.min(options.seconds * 1000, LONGEST_TIMER_MS));
  signal?.addEventListener('abort', end);
  const closed = new Promise((resolve) => child.on('close', resolve));
  const exitCode = await new Promise<number>((resolve) => {
    child.on('exit', (code, killer) => resolve(code ?? 128 + (killer ? constants.signals[killer] : 0)));
    child.on('error', (error) => {
      const missing = codeOf(error) === 'ENOENT';
      record('stderr', `${child.spawnfile}: ${missing ? 'command not found' : error.message}\n`);
      resolve(missing ? 127 : 126);
    });
  });
  clearTimeout(timer);
  await drain(closed);
  await end();
  signal?.removeEventListener('abort', end);
  child.stdout.destroy();
  child.stderr.destroy();
  signal?.throwIfAborted();
  return {
    exitCode: timedOut ? null : exitCode,
    stdout: kept.stdout.text(),
    stderr: kept.stderr.text(),
    output: kept.output.text(),
    timedOut,
  };
}

function start(command: string | string[], cwd: string, env: NodeJS.ProcessEnv): ReturnType<typeof startTree> {
  try {
    return startTree(command, { cwd, env });
  } catch (error) {
    const tooLong = codeOf(error) === 'E2BIG' || codeOf(error) === 'ENAMETOOLONG';
    const why = tooLong ? 'It is too long: put it in a script file.' : messageOf(error);
    throw new Problem(`The command could not be started. ${why}`);
  }
}

function drain(closed: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    // On a busy machine the timer can fire with output still unread: one more turn of the loop reads it.
    const timer = setTimeout(() => setImmediate(resolve), DRAIN_MS);
    void closed.then(() => {
      clearTimeout(timer);
      resolve();
    });
  });
}

type Capture = { add(text: string): void; text(): string };

/** Keeps the start and the end of a stream of any length, about `limit` characters in all. */
export function capture(limit: number): Capture {
  const half = Math.floor(limit / 2);
  let head = '';
  let tail = '';
  let dropped = 0;
  const trim = (): void => {
    if (tail.length <= half) return;
    dropped += tail.length - half;
    tail = tail.slice(-half);
  };
  return {
    add(text) {
      const room = half - head.length;
      head += text.slice(0, room);
      tail += text.slice(room);
      if (tail.length > limit) trim();
    },
    text() {
      trim();
      return dropped === 0 ? head + tail : `${head}\n${CUT_MARK} ${dropped} characters]\n${tail}`.toWellFormed();
    },
  };
}
