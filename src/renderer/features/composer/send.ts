import { decisionFromText } from '../../../protocol/approvals.ts';
import { type ChatView, MESSAGE_LIMIT } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import { attempt } from '../../kit/index.ts';
import { clearComments, withComments } from '../../state/comments.ts';
import { clearDraft, type Draft, editDraft, readDraft } from '../../state/drafts.ts';
import { openChat } from '../../state/navigation.ts';
import { decide } from '../approvals/decisions.ts';
import { tooLong } from './attachments.ts';

/** Sends a draft. The box empties at once, for the next message; if the engine refuses, the draft comes back. */
export async function send(chat: ChatView | null, folder: string | null, draft: Draft): Promise<void> {
  const size = draft.attachments.reduce((sum, { text }) => sum + text.length, draft.text.length);
  if (size > MESSAGE_LIMIT) throw tooLong('This message');
  if (chat) return deliver(chat.id, draft, () => sendTo(chat, draft));

  await deliver(null, draft, async () => {
    const { id } = await call('chat/create', { folder });
    const sending = attempt(deliver(id, draft, () => call('chat/send', { chat: id, ...draft })));
    editDraft(id, readDraft(null));
    clearDraft(null);
    openChat(id);
    await sending;
  });
}

async function deliver(chat: string | null, draft: Draft, work: () => Promise<void>): Promise<void> {
  clearDraft(chat);
  try {
    await work();
  } catch (error) {
    const since = readDraft(chat);
    editDraft(chat, {
      text: `${draft.text}\n${since.text}`.trim(),
      attachments: [...draft.attachments, ...since.attachments],
    });
    throw error;
  }
}

async function sendTo(chat: ChatView, draft: Draft): Promise<void> {
  const waiting = chat.waiting?.approval.kind;
  if ((waiting === 'plan' || waiting === 'step') && draft.attachments.length === 0)
    return decide(chat, decisionFromText(draft.text));
  await call('chat/send', { chat: chat.id, ...draft, text: withComments(chat.id, draft.text) });
  clearComments(chat.id);
}
