/** With `sandbox` access the real folder changes only here, when the user applies what was done in the private copy. */
import type { FilePlan, OnConflict } from '../../protocol/rewind.ts';
import { sameVersion } from '../../workspace/journal.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Chat } from '../chats.ts';
import type { Engine } from '../engine.ts';
import type { Services } from '../services.ts';
import { atRest, workspaceOf } from './files.ts';
import { journalOf } from './history.ts';
import { byPath, carryOut, type Plan, planMoves, shown, uncoveredIn, within } from './plan.ts';

export function previewApply({ services, chats }: Engine, id: string, paths?: string[]): FilePlan {
  const pending = planApply(services, chats.get(id), paths);
  return pending ? shown(pending.plan) : { changes: [], conflicts: [], uncovered: [] };
}

export function applyCopy(
  engine: Engine,
  request: { chat: string; paths?: string[]; conflicts: OnConflict },
): Promise<void> {
  return atRest(engine, request.chat, (chat) => {
    const pending = planApply(engine.services, chat, request.paths);
    if (pending) carryOut(chat, pending.ws, pending.plan, { by: 'applied', conflicts: request.conflicts, since: 0 });
  });
}

/** The folder should hold what was last applied to it, or else what the copy started with. */
function planApply(
  services: Services,
  chat: Chat,
  paths: string[] | undefined,
): { ws: Workspace; plan: Plan } | undefined {
  const inCopy = journalOf(services.store, chat, 'copy');
  if (inCopy.length === 0) return undefined;
  const applied = byPath(journalOf(services.store, chat, 'folder').filter(({ by }) => by === 'applied'));
  const moves = [...byPath(inCopy)].map(([path, steps]) => {
    const [start, end] = [steps[0]?.before ?? null, steps.at(-1)?.after ?? null];
    const [first, last] = [applied.get(path)?.[0], applied.get(path)?.at(-1)];
    // Work that was applied and then rewound gives way to what the folder had, even if that was overwritten.
    return { path, expected: last ? last.after : start, wanted: first && sameVersion(start, end) ? first.before : end };
  });
  const ws = workspaceOf(services, chat, 'folder');
  const chosen = within(paths);
  const why = (): string => 'It has changed in your folder too.';
  return { ws, plan: planMoves(ws, moves.filter(chosen), uncoveredIn(inCopy).filter(chosen), why) };
}
