/** `junior rewind` and `junior apply`: each previews its changes to the files, and asks. */

import { relative, resolve, sep } from 'node:path';
import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import { checkpointsOf } from '../../engine/rewind/history.ts';
import { applyCopy, fork, previewApply, previewRewind, revert, rewind } from '../../engine/rewind/rewind.ts';
import { refMoveText } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import { type Checkpoint, type FilePlan, OnConflict, type Rewind } from '../../protocol/rewind.ts';
import type { Blobs } from '../../protocol/storage.ts';
import { unifiedDiff } from '../../workspace/journal.ts';
import { wholeNumber } from '../flags.ts';
import { fileLine } from '../report.ts';
import { chatId, withApp } from '../session.ts';
import { ask, confirm, EXIT, hasTerminal, print, printAs, printJson, printNote, timeText } from '../terminal.ts';

const PARTS = ['files', 'conversation'] as const;

type Flags = PlanFlags & {
  to?: number;
  list?: boolean;
  only?: (typeof PARTS)[number];
  alone?: boolean;
  path?: string[];
  fork?: boolean;
  branches?: boolean;
  revert?: string;
};

export function register(program: Command): void {
  const partial = ['only', 'fork'];
  const rewinding = ['to', 'alone', 'path', 'branches', ...partial];
  const back = program
    .command('rewind')
    .description("take a chat's files and conversation back to a checkpoint")
    .argument('<id>', 'the chat')
    .option('--to <checkpoint>', "go to just before this (default: the chat's last task)", wholeNumber)
    .option('--list', 'list the checkpoints')
    .addOption(new Option('--only <part>', 'take back only the files, or only the conversation').choices(PARTS))
    .addOption(new Option('--alone', "undo that one task's or step's files, and keep later work").conflicts(partial))
    .addOption(
      new Option('--path <paths...>', "undo only these files or folders, from the project's top").conflicts(partial),
    )
    .addOption(new Option('--branches', "also put back git's branches, tags and stashes").conflicts('path'))
    .addOption(new Option('--fork', 'go on from there in a new chat; "--only conversation" leaves the files'))
    .addOption(
      new Option('--revert <commit>', 'add a commit that reverts one that the chat made').conflicts(rewinding),
    );
  addPlanFlags(back).action((id: string, flags: Flags) =>
    withApp((app) => {
      const chat = chatId(app, id);
      if (flags.list) return list(app, chat, flags);
      return flags.revert === undefined ? goBack(app, chat, flags) : revertCommit(app, chat, flags.revert, flags);
    }),
  );

  const apply = program
    .command('apply')
    .description("apply the changes in a chat's private copy to the real folder")
    .argument('<id>', 'a chat with sandbox access')
    .argument('[paths...]', "only these files or folders, from the project's top");
  addPlanFlags(apply).action((id: string, named: string[], flags: PlanFlags) =>
    withApp(async (app) => {
      const chat = chatId(app, id);
      const folder = app.engine.chats.view(chat).grant?.folder;
      const paths = pathsIn(folder, named);
      const plan = previewApply(app.engine, chat, paths);
      showPlan(chat, plan, app.store.blobs, flags);
      if (plan.changes.length + plan.conflicts.length === 0) return flags.json || print('There is nothing to apply.');
      if (app.store.log.recorded(chat, 'task.finished').some(({ commits }) => commits.length > 0))
        printNote('Only files are applied. The commits stay in the private copy.');
      if (!(await agreed(`Apply to ${folder}?`, flags, plan.conflicts.length))) return undefined;
      await applyCopy(app.engine, { chat, paths, conflicts: flags.conflicts });
      return printAs(flags, { chat, type: 'applied' }, `Applied to ${folder}.`);
    }),
  );
}

const checkpoints = ({ store, engine }: App, chat: string): Checkpoint[] =>
  checkpointsOf(store, engine.chats.get(chat));

function list(app: App, chat: string, flags: Flags): void {
  for (const { id, at, kind, label } of checkpoints(app, chat)) {
    const json = { chat, checkpoint: id, kind, label, at: new Date(at).toISOString() };
    printAs(flags, json, `${String(id).padStart(6)}  ${timeText(at)}  ${kind.padEnd(6)}  ${label}`);
  }
}

async function goBack(app: App, chat: string, flags: Flags): Promise<void> {
  const known = checkpoints(app, chat);
  const to = flags.to ?? known.findLast(({ kind }) => kind === 'task')?.id;
  if (to === undefined) throw new Problem(`Chat ${chat} has no task to rewind.`);
  const request: Rewind = {
    chat,
    to,
    files: flags.only !== 'conversation',
    conversation: flags.only !== 'files' && !flags.alone && !flags.path,
    alone: flags.alone === true,
    paths: pathsIn(app.engine.chats.view(chat).grant?.folder, flags.path),
    conflicts: flags.conflicts,
    branches: flags.branches,
  };
  if (flags.branches && !request.files) throw new Problem('Branches go back only with the files.');
  const preview = await previewRewind(app.engine, request);
  const say = (text: string): void => void (flags.json || print(text));
  const target = known.find(({ id }) => id === to);
  say(target?.kind === 'rewind' ? `Undoing rewind ${to}:` : `Back to before ${target?.kind} "${target?.label}":`);
  showPlan(chat, preview, app.store.blobs, flags);
  if (preview.changes.length + preview.conflicts.length === 0) say('  No files will change.');
  for (const { id, subject } of preview.commits) {
    say(`Commit ${id.slice(0, 7)} "${subject}" stays. To revert it: junior rewind ${chat} --revert ${id.slice(0, 7)}`);
  }
  const { moves, kept, warning } = preview.refs;
  if (warning) say(warning);
  const offer =
    hasTerminal() && !flags.yes
      ? 'If you put the branches back too, this will:'
      : 'Git stays as it is. With --branches, this would also:';
  if (moves.length > 0) say(preview.branches ? 'In git:' : offer);
  for (const move of moves) say(`  ${refMoveText(move)}`);
  for (const { move, why } of kept) say(`Cannot ${refMoveText(move)}. ${why}`);
  if (!(await agreed(flags.fork ? 'Fork?' : 'Rewind?', flags, preview.conflicts.length))) return;
  if (moves.length > 0 && !preview.branches && !flags.yes)
    request.branches = /^y(es)?$/i.test((await ask('Put the branches back too? [y/N]')) ?? '');

  if (flags.fork) {
    const forked = await fork(app.engine, request);
    return printAs(flags, { chat: forked, type: 'forked', from: chat }, `Forked into chat ${forked}.`);
  }
  await rewind(app.engine, request);
  const undo = checkpoints(app, chat).find(({ id }) => id > (known.at(-1)?.id ?? 0))?.id;
  if (flags.json) printJson({ chat, type: 'rewound', undo });
  say(undo === undefined ? 'There was nothing to rewind.' : `Rewound. To undo: junior rewind ${chat} --to ${undo}`);
}

async function revertCommit({ engine }: App, chat: string, name: string, flags: Flags): Promise<void> {
  if (!(await agreed(`Add a commit that reverts ${name}?`, flags))) return;
  const commit = await revert(engine, chat, name);
  printAs(flags, { chat, type: 'reverted', commit }, `Committed ${commit.id.slice(0, 7)} ${commit.subject}`);
}

type PlanFlags = { conflicts: OnConflict; diff?: boolean; yes?: boolean; json?: boolean };

function addPlanFlags(command: Command): Command {
  const conflicts = new Option('--conflicts <choice>', 'what to do about files that have other changes');
  return command
    .addOption(conflicts.choices(OnConflict.options).default('stop'))
    .option('--diff', 'show the diffs in the preview')
    .option('-y, --yes', 'confirm without asking')
    .option('--json', 'print one JSON object per line');
}

/** Typed paths as the journal spells them: from the top of the grant, with forward slashes. */
function pathsIn(folder: string | undefined, typed: string[] = []): string[] | undefined {
  const root = folder ?? '.';
  return typed.length > 0
    ? typed.map((path) => relative(root, resolve(root, path)).replaceAll(sep, '/') || '.')
    : undefined;
}

function showPlan(chat: string, plan: FilePlan, blobs: Blobs, flags: PlanFlags): void {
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
async function agreed(question: string, flags: PlanFlags, conflicts = 0): Promise<boolean> {
  if (conflicts === 0 || flags.conflicts !== 'stop') return confirm(question, flags.yes, 'Nothing was done.');
  printNote('Nothing was done. Add "--conflicts keep" to leave those files, or "--conflicts overwrite".');
  process.exitCode = EXIT.needsPerson;
  return false;
}
