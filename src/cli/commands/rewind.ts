import { type Command, Option } from 'commander';
import type { App } from '../../app/app.ts';
import { revert } from '../../engine/rewind/commits.ts';
import { checkpointsOf } from '../../engine/rewind/history.ts';
import { fork, previewRewind, rewind } from '../../engine/rewind/rewind.ts';
import { Problem } from '../../protocol/problem.ts';
import type { Checkpoint, Rewind } from '../../protocol/rewind.ts';
import { addPlanFlags, agreed, type PlanFlags, pathsIn, showPlan } from '../file-plan.ts';
import { wholeNumber } from '../flags.ts';
import { chatId, withApp } from '../session.ts';
import { print, printJson, timeText } from '../terminal.ts';

type Flags = PlanFlags & {
  to?: number;
  list?: boolean;
  only?: 'files' | 'conversation';
  alone?: boolean;
  path?: string[];
  fork?: boolean;
  revert?: string;
};

export function register(program: Command): void {
  const partial = ['only', 'fork'];
  const command = program
    .command('rewind')
    .description("take a chat's files and conversation back to a checkpoint")
    .argument('<id>', 'the chat')
    .option('--to <checkpoint>', "go to just before this (default: the chat's last task)", wholeNumber)
    .option('--list', 'list the checkpoints')
    .addOption(
      new Option('--only <part>', 'take back only the files, or only the conversation').choices([
        'files',
        'conversation',
      ]),
    )
    .addOption(new Option('--alone', "undo that one task's or step's files, and keep later work").conflicts(partial))
    .addOption(
      new Option('--path <paths...>', "undo only these files or folders, from the project's top").conflicts(partial),
    )
    .addOption(new Option('--fork', 'go on from there in a new chat; "--only conversation" leaves the files'))
    .addOption(
      new Option('--revert <commit>', 'add a commit that reverts one that the chat made').conflicts([
        'to',
        'alone',
        'path',
        ...partial,
      ]),
    );
  addPlanFlags(command).action((id: string, flags: Flags) =>
    withApp((app) => {
      const chat = chatId(app, id);
      if (flags.list) return list(app, chat, flags);
      return flags.revert === undefined ? goBack(app, chat, flags) : revertCommit(app, chat, flags.revert, flags);
    }),
  );
}

const checkpoints = ({ store, engine }: App, chat: string): Checkpoint[] =>
  checkpointsOf(store, engine.chats.get(chat));

function list(app: App, chat: string, flags: Flags): void {
  for (const { id, at, kind, label } of checkpoints(app, chat)) {
    if (flags.json) printJson({ chat, checkpoint: id, kind, label, at: new Date(at).toISOString() });
    else print(`${String(id).padStart(6)}  ${timeText(at)}  ${kind.padEnd(6)}  ${label}`);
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
  };
  const preview = await previewRewind(app.engine, request);
  const say = (text: string): void => void (flags.json || print(text));
  const target = known.find(({ id }) => id === to);
  say(target?.kind === 'rewind' ? `Undoing rewind ${to}:` : `Back to before ${target?.kind} "${target?.label}":`);
  showPlan(chat, preview, app.store.blobs, flags);
  if (preview.changes.length + preview.conflicts.length === 0) say('  No files will change.');
  for (const { id, subject } of preview.commits) {
    say(`Commit ${id.slice(0, 7)} "${subject}" stays. To revert it: junior rewind ${chat} --revert ${id.slice(0, 7)}`);
  }
  if (!(await agreed(flags.fork ? 'Fork?' : 'Rewind?', flags, preview.conflicts.length))) return;

  if (flags.fork) {
    const forked = await fork(app.engine, request);
    if (flags.json) printJson({ chat: forked, type: 'forked', from: chat });
    say(`Forked into chat ${forked}.`);
    return;
  }
  await rewind(app.engine, request);
  const undo = checkpoints(app, chat).find(({ id }) => id > (known.at(-1)?.id ?? 0))?.id;
  if (flags.json) printJson({ chat, type: 'rewound', undo });
  say(undo === undefined ? 'There was nothing to rewind.' : `Rewound. To undo: junior rewind ${chat} --to ${undo}`);
}

async function revertCommit({ engine }: App, chat: string, name: string, flags: Flags): Promise<void> {
  if (!(await agreed(`Add a commit that reverts ${name}?`, flags))) return;
  const commit = await revert(engine, chat, name);
  if (flags.json) printJson({ chat, type: 'reverted', commit });
  else print(`Committed ${commit.id.slice(0, 7)} ${commit.subject}`);
}
