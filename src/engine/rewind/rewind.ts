/**
 * Files go back by the journal, and the conversation by moving the chat's head. Nothing is erased and the rewind is
 * journalled too, so undoing it is one more rewind.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Commit, FileVersion, RefMove } from '../../protocol/files.ts';
import { messageOf, Problem } from '../../protocol/problem.ts';
import type { FilePlan, OnConflict, Rewind, RewindOutcome, RewindPreview } from '../../protocol/rewind.ts';
import { revertCommit, unrevertedFiles } from '../../tools/git/revert.ts';
import { holds, sameVersion } from '../../workspace/journal.ts';
import type { Workspace } from '../../workspace/workspace.ts';
import type { Chat } from '../chats.ts';
import type { Engine } from '../engine.ts';
import { grantInForce } from '../halt.ts';
import { openChatPlace } from '../resources.ts';
import type { Services } from '../services.ts';
import { atRest, sideInUse, workspaceOf } from './files.ts';
import { copyMoment, journalOf, type Position, positionOf, refJournalOf } from './history.ts';
import { byPath, carryOut, isUnder, movesBack, type Plan, planMoves, previewOf, uncoveredIn } from './plan.ts';
import { moveRefs, planRefs } from './refs.ts';

export async function previewRewind({ services, chats }: Engine, request: Rewind): Promise<RewindPreview> {
  const chat = chats.get(request.chat);
  const position = positionOf(services.store, chat, request.to);
  const files = planFiles(services, chat, request, position);
  const { refs, branches } = await planBranches(services, chat, request, position);
  if (!files) return { changes: [], conflicts: [], uncovered: [], commits: [], refs, branches };
  const paths = [...files.plan.changes, ...files.plan.conflicts].map(({ path }) => path);
  const staying = !request.branches || refs.kept.length > 0;
  const commits = staying ? await commitsHolding(services, chat, position.last.id, paths) : [];
  return { ...previewOf(files.plan), commits, refs, branches };
}

export async function rewind(engine: Engine, request: Rewind): Promise<void> {
  if (request.conversation && (request.alone || request.paths)) {
    throw new Problem('One step or one file can be taken back only in the files, not in the conversation.');
  }
  await atRest(engine, request.chat, async (chat) => {
    const position = positionOf(engine.services.store, chat, request.to);
    // The task's tools belong to the work that is being left. Background jobs go on.
    if (request.conversation) await engine.runner.release(chat.id);
    await goBack(engine.services, chat, request, position);
  });
}

/** Returns the new chat's id. The old chat keeps its conversation. */
export async function fork(engine: Engine, request: Rewind): Promise<string> {
  const { services, chats } = engine;
  const source = chats.get(request.chat);
  const position = positionOf(services.store, source, request.to);
  const ownCopy = sideInUse(source) === 'copy';
  if (request.files && !ownCopy) await rewind(engine, { ...request, conversation: false });

  const chat = chats.blank(`${chats.view(source.id).title} (fork)`);
  const to = position.last.id;
  try {
    chat.branch(to, { type: 'chat.rewound', to, undo: to, files: request.files || ownCopy, conversation: true });
    keepGrant(chat, source.state);
    if (ownCopy) grantInForce(services.store, chat.state);
    const { grant } = chat.state;
    if (ownCopy && grant) await openChatPlace(engine, chat.id, grant, () => copyMoment(services.store, chat));
  } catch (error) {
    await engine.remove(chat.id);
    throw error;
  }
  services.publish({ notice: 'changed', topic: 'chats' });
  return chat.id;
}

async function goBack(services: Services, chat: Chat, request: Rewind, position: Position): Promise<void> {
  const { state, head } = chat;
  const { id: to, at: since } = position.last;
  const { refs, branches } = await planBranches(services, chat, request, position);
  // Journalled on the branch that is being left: the task as it stood at the checkpoint knows nothing of these changes.
  const files = planFiles(services, chat, request, position);
  if (files) carryOut(chat, files.ws, files.plan, { by: 'rewind', conflicts: request.conflicts, since });
  const failure = branches && refs.moves.length > 0 ? await putBack(services, chat, refs.moves) : undefined;
  const { conversation } = request;
  const event = { type: 'chat.rewound', to, undo: head ?? to, files: request.files, conversation } as const;
  if (conversation) {
    chat.branch(to, event);
    keepGrant(chat, state);
  } else if (chat.head !== head) chat.append(event);
  if (failure) throw new Problem(`The rewind is done, but not every branch went back. ${failure}`);
}

async function planBranches(
  services: Services,
  chat: Chat,
  request: Rewind,
  { last, end }: Position,
): Promise<Pick<RewindPreview, 'refs' | 'branches'>> {
  const side = sideInUse(chat);
  const journal = request.files && !request.paths ? refJournalOf(services.store, chat, side) : [];
  const entries = journal.filter(({ id }) => id > last.id && (!request.alone || id < end));
  const changesFiles = request.files && journalOf(services.store, chat, side).some(({ id }) => id > last.id);
  if (entries.length === 0 && !changesFiles) return { refs: { moves: [], kept: [] }, branches: false };
  const undoing = end === request.to && entries.some(({ id }) => id < end);
  return {
    refs: await planRefs(workspaceOf(services, chat, side).root, entries),
    branches: request.branches ?? undoing,
  };
}

/** Gives the cause where a move failed. Those before it are journalled all the same. */
async function putBack(services: Services, chat: Chat, wanted: RefMove[]): Promise<string | undefined> {
  const moves: RefMove[] = [];
  const { root } = workspaceOf(services, chat, sideInUse(chat));
  const failure = await moveRefs(root, wanted, (move) => moves.push(move)).then(() => undefined, messageOf);
  if (moves.length > 0) chat.append({ type: 'refs.moved', by: 'rewind', moves, commits: [], replaced: [] });
  return failure;
}

/** Going back in the conversation neither takes a folder away nor brings back wider access. */
function keepGrant(chat: Chat, { grant, ownGrant }: Chat['state']): void {
  if (!isDeepStrictEqual(chat.state.grant, grant)) chat.append({ type: 'chat.opened', grant, own: ownGrant });
}

function planFiles(
  services: Services,
  chat: Chat,
  request: Rewind,
  { last, end }: Position,
): { ws: Workspace; plan: Plan } | undefined {
  if (!request.files) return undefined;
  const side = sideInUse(chat);
  const journal = journalOf(services.store, chat, side);
  const entries = journal.filter(({ id }) => id > last.id && (!request.alone || id < end));
  if (entries.length === 0) return undefined;

  const ws = workspaceOf(services, chat, side);
  const chosen = isUnder(request.paths);
  const history = byPath(journal);
  const latest = (path: string): FileVersion | null => history.get(path)?.at(-1)?.after ?? null;
  const plan = planMoves(ws, movesBack(entries).filter(chosen), uncoveredIn(entries).filter(chosen), (path) =>
    holds(ws.root, path, latest(path))
      ? 'Later work in this chat changed it again.'
      : 'It was changed outside this chat since.',
  );
  return {
    ws,
    plan: { ...plan, arrived: plan.arrived.filter(({ path, after }) => !sameVersion(latest(path), after)) },
  };
}

export function previewApply({ services, chats }: Engine, id: string, paths?: string[]): FilePlan {
  const pending = planApply(services, chats.get(id), paths);
  return pending ? previewOf(pending.plan) : { changes: [], conflicts: [], uncovered: [] };
}

/** With `sandbox` access the real folder changes only here, when the user applies what was done in the private copy. */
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
  const chosen = isUnder(paths);
  const why = (): string => 'It has changed in your folder too.';
  return { ws, plan: planMoves(ws, moves.filter(chosen), uncoveredIn(inCopy).filter(chosen), why) };
}

// Unless it puts the branches back, a rewind leaves the repository alone. It points out the chat's commits, and reverts one when asked.

/** Newest first, which is the order to revert them in. */
function commitsAfter({ store }: Services, chat: Chat, after: number): Commit[] {
  const events = [...store.log.recorded(chat.id, 'tool.finished'), ...store.log.recorded(chat.id, 'refs.moved')];
  const made = events
    .filter(({ id }) => id > after)
    .sort((a, b) => a.id - b.id)
    .flatMap((event) => (event.type === 'refs.moved' ? event.commits : (event.result.commit ?? [])));
  return [...new Map(made.map((commit) => [commit.id, commit])).values()].reverse();
}

/** The chat's commits since an event that changed any of `paths`, and still stand. */
async function commitsHolding(services: Services, chat: Chat, after: number, paths: string[]): Promise<Commit[]> {
  const wanted = new Set(paths);
  const holding: Commit[] = [];
  for (const commit of wanted.size > 0 ? commitsAfter(services, chat, after) : []) {
    const files = await unrevertedFiles(workspaceOf(services, chat, sideInUse(chat)).root, commit.id);
    if (files.some((path) => wanted.has(path))) holding.push(commit);
  }
  return holding;
}

export async function outcomeOf({ services, chats }: Engine, id: string, rewind: number): Promise<RewindOutcome> {
  const { log } = services.store;
  const chat = chats.get(id);
  const event = log.recorded(id, 'chat.rewound').find((candidate) => candidate.id === rewind);
  if (!event || event.to === event.undo) return { paths: [], moves: [], commits: [] };
  const isOwn = (entry: { id: number }): boolean => entry.id > event.undo && entry.id < event.id;
  const moves = log
    .recorded(id, 'refs.moved')
    .filter(isOwn)
    .flatMap((entry) => entry.moves);
  const paths = log
    .journal(id)
    .filter(isOwn)
    .flatMap(({ changes }) => changes.map(({ path }) => path));
  const later = new Set(commitsAfter(services, chat, event.id).map((commit) => commit.id));
  const holding = await commitsHolding(services, chat, event.to, paths);
  return { paths, moves, commits: holding.filter((commit) => !later.has(commit.id)) };
}

/** `name` is the start of the id of a commit that the chat made. */
export function revert(engine: Engine, id: string, name: string): Promise<Commit> {
  const { services } = engine;
  return atRest(engine, id, async (chat) => {
    const commit = commitsAfter(services, chat, 0).find((made) => name.length >= 4 && made.id.startsWith(name));
    if (!commit) throw new Problem(`This chat made no commit ${name}.`);
    const { root } = workspaceOf(services, chat, sideInUse(chat));
    const made = await revertCommit(root, commit, services.settings().limits.toolSeconds);
    chat.append({ type: 'notice.raised', text: `Commit ${made.id.slice(0, 7)} reverts "${commit.subject}".` });
    return made;
  });
}
