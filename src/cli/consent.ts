/** Previews in the terminal. What is done is what was shown: where that has gone stale, it is shown and asked again. */
import type { App } from '../app/app.ts';
import { previewDelete } from '../engine/deleting.ts';
import { StalePreview } from '../engine/rewind/consent.ts';
import { previewRewind, stepRewind } from '../engine/rewind/rewind.ts';
import { refMoveText } from '../protocol/files.ts';
import {
  type Consent,
  countFiles,
  type FilePlan,
  type OnConflict,
  type Rewind,
  type RewindPreview,
} from '../protocol/rewind.ts';
import type { Blobs } from '../protocol/storage.ts';
import { plural } from '../view/format.ts';
import { unifiedDiff } from '../workspace/journal.ts';
import { fileLine } from './report.ts';
import { ask, confirm, EXIT, hasTerminal, print, printJson, printNote } from './terminal.ts';

export type PlanFlags = { conflicts: OnConflict; diff?: boolean; yes?: boolean; json?: boolean };

const MOST_NAMED = 200;

/** Runs `attempt`, which previews, asks and acts, until it is not stale. With `--yes` there is nobody to ask again. */
export async function untilFresh(flags: { yes?: boolean }, attempt: () => Promise<unknown>): Promise<void> {
  for (;;) {
    try {
      await attempt();
      return;
    } catch (error) {
      if (!(error instanceof StalePreview)) throw error;
      printNote(error.message);
      if (flags.yes) {
        process.exitCode = EXIT.needsPerson;
        return;
      }
    }
  }
}

export function showPlan(chat: string, plan: FilePlan, blobs: Blobs, flags: PlanFlags): void {
  if (flags.json) {
    printJson({ chat, type: 'previewed', ...plan });
    return;
  }
  for (const line of planLines(plan, blobs, flags)) print(line);
}

export function planLines(plan: FilePlan, blobs: Blobs, flags: Pick<PlanFlags, 'diff' | 'conflicts'>): string[] {
  const shown = flags.diff ? plan.changes : plan.changes.slice(0, MOST_NAMED);
  const lines = shown.map((change) => (flags.diff ? unifiedDiff(blobs, change) : `  ${fileLine(change)}`));
  if (shown.length < plan.changes.length)
    lines.push(`  and ${plural(plan.changes.length - shown.length, 'more file')}`);
  for (const { path, why, change, merged } of plan.conflicts) {
    lines.push(`  conflict in ${path}: ${why}${merged ? ' The two versions can be merged.' : ''}`);
    const diffed = flags.conflicts === 'merge' ? merged : change;
    if (diffed && flags.diff) lines.push(unifiedDiff(blobs, diffed));
  }
  return [...lines, ...plan.uncovered.map(({ path, why }) => `  not covered: ${path}: ${why}`)];
}

/** What a rewind does beside its files. `offer` introduces the branches, where they are not yet asked for. */
export function rewindLines(chat: string, preview: RewindPreview, offer: string): string[] {
  const { moves, kept, warning } = preview.refs;
  return [
    countFiles(preview) === 0 ? '  No files will change.' : preview.inCopy && 'Only the private copy changes.',
    ...preview.commits.map(
      ({ id, subject }) =>
        `Commit ${id.slice(0, 7)} "${subject}" stays. To revert it: junior rewind ${chat} --revert ${id.slice(0, 7)}`,
    ),
    preview.messages.length > 0 && 'These messages leave the conversation, with all that followed them:',
    ...preview.messages.map(({ text }) => `  ${text}`),
    warning,
    moves.length > 0 && (preview.branches ? 'In git:' : offer),
    ...moves.map((move) => `  ${refMoveText(move)}`),
    ...kept.map(({ move, why }) => `Cannot ${refMoveText(move)}. ${why}`),
  ].filter((line) => typeof line === 'string');
}

export const BRANCHES_OFFER = 'If you put the branches back too, this will:';

/** What to do about the plan's conflicts. Undefined where the answer is not yes, and then it sets the exit code. */
export async function agreeTo(question: string, plan: FilePlan, flags: PlanFlags): Promise<OnConflict | undefined> {
  if (plan.conflicts.length === 0 || flags.conflicts !== 'stop')
    return (await confirm(question, flags.yes, 'Nothing was done.')) ? flags.conflicts : undefined;
  const choices: OnConflict[] = ['keep', 'overwrite'];
  if (plan.conflicts.some(({ merged }) => merged)) choices.push('merge');
  const offered = choices.map((choice) => `[${choice[0]}]${choice.slice(1)}`).join(', ');
  const asking = hasTerminal() && !flags.yes;
  const text = asking ? await ask(`${question} For the conflicts: ${offered}, or [N]othing:`) : undefined;
  const chosen = choices.find((choice) => [choice, choice[0]].includes(text?.toLowerCase()));
  if (chosen) return chosen;
  const advice = ` To choose what happens to those files, answer in a terminal, or add --conflicts ${choices.join('|')}.`;
  printNote(`Nothing was done.${asking ? '' : advice}`);
  process.exitCode = asking ? EXIT.failed : EXIT.needsPerson;
  return undefined;
}

/** Previews a rewind and asks. Undefined where the answer is not yes. */
export async function agreeToRewind(
  { engine, store }: App,
  request: Rewind,
  question: string,
  flags: PlanFlags,
): Promise<Consent | undefined> {
  const { chat } = request;
  const preview = await previewRewind(engine, request);
  showPlan(chat, preview, store.blobs, flags);
  const { moves } = preview.refs;
  const offer = hasTerminal() && !flags.yes ? BRANCHES_OFFER : 'Git stays as it is. With --branches, this would also:';
  if (!flags.json) for (const line of rewindLines(chat, preview, offer)) print(line);

  const conflicts = await agreeTo(question, preview, flags);
  if (!conflicts) return undefined;
  const offering = moves.length > 0 && !preview.branches && !flags.yes;
  const branches = offering
    ? /^y(es)?$/i.test((await ask('Put the branches back too? [y/N]')) ?? '')
    : preview.branches;
  return { conflicts, branches, digest: preview.digest };
}

/** Undoes the waiting step and ends its task. */
export function undoStep(app: App, chat: string, flags: { json?: boolean }): Promise<void> {
  const { engine } = app;
  return untilFresh({}, async () => {
    const { waiting } = engine.chats.view(chat);
    const undo = await agreeToRewind(app, stepRewind(engine, chat), 'Undo the step?', { ...flags, conflicts: 'stop' });
    if (undo && waiting) await engine.decide(chat, waiting.id, { verdict: 'reject' }, undo);
  });
}

/** Deletes a chat for good. It asks only where work would go with it that is nowhere else. */
export function deleteForGood({ engine }: App, chat: string, flags: { yes?: boolean }): Promise<void> {
  return untilFresh(flags, async () => {
    const { unapplied: shown } = await previewDelete(engine, chat);
    const { head } = engine.chats.get(chat);
    if (shown.length > 0) {
      print(`The chat's private copy has changes that were never applied. "junior apply ${chat}" would keep them:`);
      for (const path of shown.slice(0, MOST_NAMED)) print(`  ${path}`);
      if (
        !(await confirm(`Delete the chat and ${plural(shown.length, 'changed file')}?`, flags.yes, 'Nothing was done.'))
      )
        return;
      if (engine.chats.get(chat).head !== head) throw new StalePreview();
    }
    await engine.remove(chat);
  });
}
