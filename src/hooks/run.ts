/** Runs the handlers that hear of one moment, all at once, and merges what they answer. */

import { existsSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { HookRun } from '../protocol/hooks.ts';
import { messageOf } from '../protocol/problem.ts';
import { CUT_MARK, type JsonObject } from '../protocol/tools.ts';
import { runProcess } from '../system/processes/run.ts';
import { type Answer, readAnswer } from './answer.ts';
import type { Definition } from './config.ts';
import type { Payload } from './payload.ts';
import type { Inspected } from './trust.ts';

/** A trusted handler, with what it is to be told. */
type Due = Inspected & { payload: Payload };

/** `args` are the call's arguments as a hook rewrote them. */
export type Outcome = Omit<Answer, 'failure' | 'updatedInput'> & { args?: JsonObject; runs: HookRun[] };

/** `outputBytes` is the most that the model has room for. */
type RunSite = { root: string; signal: AbortSignal; outputBytes: number };

const CHARS_PER_TOKEN = 4;
const MODEL_CHARS = 10_000;
const SHOWN_CHARS = 30_000;

function cap<Text extends string | undefined>(text: Text, limit: number): Text | string {
  if (text === undefined || text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const mark = `\n${CUT_MARK} ${text.length - 2 * half} characters of the hook's output]\n`;
  return (text.slice(0, half) + mark + text.slice(text.length - half)).toWellFormed();
}

function rewrite({ updatedInput }: Answer, { tool }: Payload): Pick<Outcome, 'args' | 'block'> {
  if (!updatedInput || !tool) return {};
  if (tool.restore) return { args: tool.restore(updatedInput) };
  return { block: `Do this instead, as ${tool.name} would: ${JSON.stringify(updatedInput)}` };
}

export async function runHook({ hook, view, payload }: Due, { root, signal, outputBytes }: RunSite): Promise<Outcome> {
  const { definition } = hook;
  const started = performance.now();
  const ending = await runProcess({
    ...launchOf(definition, root),
    cwd: root,
    stdin: `${JSON.stringify(payload.input)}\n`,
    seconds: definition.seconds,
    signal,
  }).catch((error: unknown) => {
    signal.throwIfAborted();
    return { exitCode: 126, stdout: '', stderr: '', output: messageOf(error), timedOut: false };
  });

  const read = readAnswer(ending, definition);
  // The work has moved on by the time that a background hook answers, so it can only comment.
  const answer: Answer = definition.background
    ? { failure: read.failure, warning: read.warning, context: read.context ?? read.block }
    : read;
  const { args, block = answer.block } = rewrite(answer, payload);
  const reason = answer.halt ?? block;
  const limit = Math.min(MODEL_CHARS, outputBytes);
  const asked = definition.contextTokens === undefined ? limit : definition.contextTokens * CHARS_PER_TOKEN;
  const shown = reason ?? [answer.failure, ending.output.trim()].filter(Boolean).join('\n');
  return {
    block: cap(block, limit),
    halt: cap(answer.halt, limit),
    permission: answer.permission,
    args,
    replacement: cap(answer.replacement, limit),
    context: cap(answer.context, Math.min(asked || outputBytes, outputBytes)),
    warning: cap(answer.warning, limit),
    runs: [
      {
        event: view.event,
        command: view.command,
        source: view.source,
        status: reason ? 'blocked' : answer.failure ? 'failed' : 'passed',
        output: cap(shown, SHOWN_CHARS),
        ms: Math.round(performance.now() - started),
      },
    ],
  };
}

/** Outcomes come in the order of the files. Any block wins, with the first reason; asking wins over allowing. */
export function mergeOutcomes(outcomes: Outcome[], outputBytes: number): Outcome {
  const all = <Key extends keyof Outcome>(key: Key): NonNullable<Outcome[Key]>[] =>
    outcomes.map((outcome) => outcome[key]).filter((value) => value !== undefined && value !== null);
  return {
    block: all('block')[0],
    halt: all('halt')[0],
    permission: all('permission').includes('ask') ? 'ask' : all('permission')[0],
    args: all('args').at(-1),
    replacement: all('replacement')[0],
    context: cap(all('context').join('\n'), outputBytes + 100) || undefined,
    warning: all('warning').join('\n') || undefined,
    runs: all('runs').flat(),
  };
}

type Launch = { command: string | string[]; env: Record<string, string> };
type System = { platform: NodeJS.Platform; env: NodeJS.ProcessEnv };

/** On Windows, Claude Code runs its hooks in Git's bash and Codex runs its own in `cmd`. Hooks are written to match. */
export function launchOf(
  { command, dialect }: Pick<Definition, 'command' | 'dialect'>,
  root: string,
  system: System = process,
): Launch {
  const envOf = (folder: string): Launch['env'] => ({ CLAUDE_PROJECT_DIR: folder, JUNIOR_PROJECT_DIR: folder });
  // With `args` there is no shell to fill the variable in, and `cmd` has another syntax.
  const fill = (text: string): string => text.replace(/\$\{CLAUDE_PROJECT_DIR\}|\$CLAUDE_PROJECT_DIR\b/g, () => root);
  if (typeof command !== 'string') return { command: command.map(fill), env: envOf(root) };
  if (system.platform !== 'win32') return { command, env: envOf(root) };
  const bash = dialect === 'claude' && gitBash(system.env.PATH);
  if (bash) return { command: [bash, '-c', command], env: envOf(root.replaceAll('\\', '/')) };
  return { command: fill(command), env: envOf(root) };
}

/** Found from git's own place, because the `bash` on the PATH is usually the door to WSL. */
function gitBash(searchPath = ''): string | undefined {
  return searchPath
    .split(delimiter)
    .filter((folder) => isAbsolute(folder) && existsSync(join(folder, 'git.exe')))
    .flatMap((folder) => ['..', '../..'].map((top) => join(folder, top, 'bin/bash.exe')))
    .find((bash) => existsSync(bash));
}
