import type { Chat } from '../chat.ts';
import type { Engine } from '../engine.ts';

/** Works on a chat under its lease. A call that a crash left open is settled first, so that the journal is whole. */
export async function atRest<Result>(
  engine: Engine,
  id: string,
  work: (chat: Chat) => Promise<Result> | Result,
): Promise<Result> {
  const { chats, runner } = engine;
  // A task that has just come to rest may still be closing its tools.
  if (chats.view(id).status !== 'running') await runner.settled(id);
  if (chats.get(id).state.task?.running) await runner.exclusively(id, () => undefined);
  const release = chats.hold(id);
  try {
    return await work(chats.get(id));
  } finally {
    release();
  }
}
