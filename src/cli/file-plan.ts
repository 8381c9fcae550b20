/** The preview and the question that `rewind` and `apply` share. */
import { relative, resolve, sep } from 'node:path';
import { type Command, Option } from 'commander';
import { type FilePlan, OnConflict } from '../protocol/rewind.ts';
import type { Blobs } from '../protocol/storage.ts';
import { unifiedDiff } from '../workspace/journal.ts';
import { EXIT } from './exit.ts';
import { fileLine } from './report.ts';
import { confirm, print, printJson, printNote } from './terminal.ts';

export type PlanFlags = { conflicts: OnConflict; diff?: boolean; yes?: boolean; json?: boolean };

export function addPlanFlags(command: Command): Command {
  const conflicts = new Option('--conflicts <choice>', 'what to do about files that have other changes');
  return command
    .addOption(conflicts.choices(OnConflict.options).default('stop'))
    .option('--diff', 'show the diffs in the preview')
    .option('-y, --yes', 'confirm without asking')
    .option('--json', 'print one JSON object per line');
}

/** Typed paths as the journal spells them: from the top of the grant, with forward slashes. */
export function pathsIn(folder: string | undefined, typed: string[] = []): string[] | undefined {
  const root = folder ?? '.';
  return typed.length > 0
    ? typed.map((path) => relative(root, resolve(root, path)).replaceAll(sep, '/') || '.')
    : undefined;
}

export function showPlan(chat: string, plan: FilePlan, blobs: Blobs, flags: PlanFlags): void {
  if (flags.json) {
    printJson({ chat, type: 'previewed', ...plan });
    return;
  }
  for (const change of plan.changes) print(flags.diff ? unifiedDiff(blobs, change) : `  ${fileLine(change)}`);
  for (const { path, why, change } of plan.conflicts) {
    print(`  conflict in ${path}: ${why}`);
    if (change && flags.diff) print(unifiedDiff(blobs, change));
  }
  for (const { path, why } of plan.uncovered) print(`  not covered: ${path}: ${why}`);
}

/** Sets the exit code when the answer is not yes. */
export async function agreed(question: string, flags: PlanFlags, conflicts = 0): Promise<boolean> {
  if (conflicts === 0 || flags.conflicts !== 'stop') return confirm(question, flags.yes, 'Nothing was done.');
  printNote('Nothing was done. Add "--conflicts keep" to leave those files, or "--conflicts overwrite".');
  process.exitCode = EXIT.needsPerson;
  return false;
}
