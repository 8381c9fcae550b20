import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import type { Access } from '../../src/protocol/files.ts';
import { rewindable } from '../rewind/support.ts';
import { git, put, repository } from '../support/folders.ts';
import { call, type ScriptedReply } from '../support/script.ts';

export const run = (command: string, more = {}) => call('run_command', { command, ...more });
export const subjects = (folder: string, ...range: string[]) => git(folder, 'log', '--format=%s', ...range).split('\n');

export function hook(folder: string, script: string, name = 'pre-commit') {
  put(folder, { [`.git/hooks/${name}`]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, '.git/hooks', name), 0o755);
}

export function save(folder: string, message: string, files: Record<string, string>) {
  put(folder, files);
  git(folder, 'add', '-A');
  git(folder, 'commit', '-qm', message);
}

/** The branches `main` and `side` have each changed the line in `a`. */
export function diverged() {
  const folder = repository({ a: 'start\n', b: 'start\n' });
  git(folder, 'switch', '-qc', 'side');
  put(folder, { a: 'side\n' });
  git(folder, 'commit', '-qam', 'Side', '--author=Other <other@example.invalid>');
  git(folder, 'switch', '-q', 'main');
  save(folder, 'Main', { a: 'main\n' });
  return folder;
}

/** A task of these calls, in which a person approves whatever is asked. A text stands for a command. */
export async function played(folder: string, calls: (string | ScriptedReply)[], access: Access = 'write') {
  const opened = await rewindable(folder, access);
  const { chat } = opened;
  await chat.task('Work', ...calls.map((reply) => (typeof reply === 'string' ? run(reply) : reply)));
  const results = chat.events('tool.finished').map(({ result }) => result);
  const finished = chat.events('task.finished').at(-1);
  return {
    ...opened,
    results,
    failures: results.filter(({ failed }) => failed).map(({ text }) => text),
    asked: chat.events('approval.requested').flatMap(({ approval }) => (approval.kind === 'call' ? approval : [])),
    commits: finished?.commits.map(({ subject }) => subject),
    files: finished?.files.map(({ path }) => path),
  };
}
