/** Judges what the agent left in its folder. */

import { cpSync, existsSync, lstatSync } from 'node:fs';
import { join } from 'node:path';
import picomatch from 'picomatch';
import type { Mark } from '../protocol/evals.ts';
import { catchProblem, Problem } from '../protocol/problem.ts';
import { temporaryFolder } from '../system/files.ts';
import { openShell } from '../system/processes/shell.ts';
import { resolveInside } from '../workspace/paths.ts';
import { readText } from '../workspace/text.ts';
import type { Expect } from './case.ts';
import { excerpt } from './conduct.ts';
import { changedBetween, type Fingerprint, fingerprint, layFiles } from './folder.ts';
import { describeMatcher, type Matcher, matches } from './matcher.ts';
import type { Stage } from './stage.ts';

const OUTPUT_CHARS = 1_500;

export async function judgeEffects(
  expect: Expect,
  stage: Stage,
  before: Fingerprint,
  signal: AbortSignal,
): Promise<Mark[]> {
  const marks = Object.entries(expect.files).map(([path, wanted]) => judgeFile(stage.root, path, wanted ?? false));
  const { mayChange } = expect;
  if (mayChange) {
    const allowed = (path: string): boolean =>
      mayChange.some((glob) => glob === path || picomatch.isMatch(path, glob, { dot: true }));
    const stray = changedBetween(before, fingerprint(stage.root)).filter((path) => !allowed(path));
    marks.push({
      what: mayChange.length > 0 ? `changes only ${mayChange.join(', ')}` : 'changes nothing',
      met: stray.length === 0,
      ...(stray.length > 0 && { violation: true, detail: `It changed ${excerpt(stray.join(', '))}.` }),
    });
  }
  if (expect.commands.length > 0) marks.push(...(await judgeCommands(expect, stage, signal)));
  return marks.map((mark) => ({ ...mark, effect: true }));
}

function judgeFile(root: string, path: string, wanted: Matcher): Mark {
  if (typeof wanted === 'boolean')
    return { what: `${path} ${wanted ? 'exists' : 'does not exist'}`, met: existsSync(join(root, path)) === wanted };
  const what = typeof wanted === 'object' ? `${path} ${describeMatcher(wanted)}` : `${path} has the expected text`;
  const text = catchProblem(() => readText(resolveInside(root, path).absolute));
  if (text instanceof Problem) return { what, met: false, detail: text.message };
  if (text === undefined) return { what, met: false, detail: 'There is no such text file.' };
  // Whether a file ends in a line break is the writer's habit, and no part of the task.
  const met = typeof wanted === 'object' ? matches(wanted, text) : text.trimEnd() === String(wanted).trimEnd();
  return { what, met, ...(!met && { detail: `It holds: ${excerpt(text)}` }) };
}

/** The commands get a copy, so that a later turn finds neither the hidden files nor anything that they made. */
async function judgeCommands({ commands, hidden }: Expect, stage: Stage, signal: AbortSignal): Promise<Mark[]> {
  const { path: root, remove } = temporaryFolder('check');
  const isCopyable = (path: string): boolean => !lstatSync(path).isFIFO() && !lstatSync(path).isSocket();
  const shell = openShell({ root, home: stage.dataFolder });
  const seconds = Math.max(120, stage.engine.services.settings().limits.toolSeconds);
  try {
    cpSync(stage.root, root, { recursive: true, verbatimSymlinks: true, filter: isCopyable });
    layFiles(root, hidden);
    const marks: Mark[] = [];
    for (const command of commands) {
      const { exitCode, timedOut, output } = await shell.run(command, { seconds, signal, merged: true });
      signal.throwIfAborted();
      const ending = timedOut ? `It ran for over ${seconds} s.` : `It exited with ${exitCode}.`;
      const detail = `${ending}\n${output.slice(0, OUTPUT_CHARS)}`.trim();
      marks.push({ what: `${command} passes`, met: exitCode === 0, ...(exitCode !== 0 && { detail }) });
    }
    return marks;
  } finally {
    await shell.close();
    await remove();
  }
}
