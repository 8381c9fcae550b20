import { createHash } from 'node:crypto';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ReviewTarget } from '../../src/protocol/review.ts';
import { findChange } from '../../src/review/git-change.ts';
import { openReviewChat, reviewChange } from '../../src/review/on-request.ts';
import { git, put } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type ScriptedReply, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';

export const report = (...findings: object[]) => call('report', { findings });
export const lines = (count: number, word = 'line') =>
  Array.from({ length: count }, (_, at) => `${word} ${at + 1}\n`).join('');

export function commit(folder: string, files: Record<string, string | Uint8Array>, message = 'Work') {
  put(folder, files);
  git(folder, 'add', '-A');
  git(folder, 'commit', '-q', '-m', message);
}

export function targetOf(written: string): ReviewTarget {
  return written === 'staged' || written === 'uncommitted' ? { kind: written } : { kind: 'range', range: written };
}

/** Reviews a change on the real engine. Once `replies` are used up, the reviewer reports nothing. */
export async function review(folder: string, target: string, replies: ScriptedReply[] = [], options = {}) {
  const { context, home }: { context?: number; home?: string } = options;
  const model = await scriptedModel((_, index) => replies[index] ?? report(), { context });
  const junior = openJunior(model, { home });
  const change = await findChange(targetOf(target), { cwd: folder });
  const id = openReviewChat(junior.engine, { folder, access: 'write' }, change, true);
  const outcome = await reviewChange(junior.engine, id, change, 'medium');
  const told = model.requests.map((_, at) => lastTold(model, at));
  return { junior, model, chat: junior.reopen(id), outcome, told };
}

/** Every file in a folder, `.git` too, with its bytes and its time. */
export function fingerprint(folder: string) {
  return readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => {
    const stats = lstatSync(join(folder, name));
    const bytes = stats.isFile() ? readFileSync(join(folder, name)) : '';
    // Git touches a split index whenever it reads one.
    return `${name} ${name.includes('sharedindex') ? '' : stats.mtimeMs} ${createHash('sha1').update(bytes).digest('hex')}`;
  });
}
