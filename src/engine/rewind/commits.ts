/** A rewind never touches the user's repository. It points out the chat's commits, and reverts one when asked. */
import type { Commit } from '../../protocol/files.ts';
import { Problem } from '../../protocol/problem.ts';
import type { RewindOutcome } from '../../protocol/rewind.ts';
import { revertCommit, unrevertedFiles } from '../../tools/git/revert.ts';
import type { Chat } from '../chats.ts';
import type { Engine } from '../engine.ts';
import type { Services } from '../services.ts';
import { atRest, sideInUse, workspaceOf } from './files.ts';

/** Newest first, which is the order to revert them in. */
function commitsAfter({ store }: Services, chat: Chat, after: number): Commit[] {
  const finished = store.log.recorded(chat.id, 'tool.finished');
  return finished.flatMap(({ id, result }) => (id > after && result.commit ? [result.commit] : [])).reverse();
}

/** The chat's commits since an event that changed any of `paths`, and still stand. */
export async function commitsHolding(
  services: Services,
  chat: Chat,
  after: number,
  paths: string[],
): Promise<Commit[]> {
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
  if (!event || event.to === event.undo) return { paths: [], commits: [] };
  const own = log.journal(id).filter((entry) => entry.id > event.undo && entry.id < event.id);
  const paths = own.flatMap(({ changes }) => changes.map(({ path }) => path));
  const later = new Set(commitsAfter(services, chat, event.id).map((commit) => commit.id));
  const holding = await commitsHolding(services, chat, event.to, paths);
  return { paths, commits: holding.filter((commit) => !later.has(commit.id)) };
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
