import { Ellipsis, Pencil, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatSummary } from '../../../protocol/chats.ts';
import { call } from '../../connection/index.ts';
import {
  attempt,
  confirm,
  FormDialog,
  IconButton,
  InputField,
  Menu,
  MenuItem,
  MenuSeparator,
  openDialog,
} from '../../kit/index.ts';
import { clearDraft } from '../../state/drafts.ts';
import { newChat, useNavigation } from '../../state/navigation.ts';
import { SaveCaseItem } from '../evals/save-case-item.tsx';
import { ExportChatItems } from '../trace/chat-menu-items.tsx';

async function remove({ id, title }: ChatSummary): Promise<void> {
  const body = 'Its messages and checkpoints are deleted for good. The files in your folder stay as they are.';
  if (!(await confirm({ title: `Delete “${title}”?`, body, action: 'Delete', danger: true }))) return;
  await call('chat/delete', { chat: id });
  clearDraft(id);
  const { route } = useNavigation.getState();
  if (route.screen === 'chat' && route.chat === id) newChat();
}

export function ChatMenu({ chat, label }: { chat: ChatSummary; label: string }): ReactNode {
  return (
    <Menu align="end" trigger={<IconButton small icon={Ellipsis} label={label} />}>
      <MenuItem icon={Pencil} onSelect={() => openDialog((close) => <RenameDialog chat={chat} close={close} />)}>
        Rename…
      </MenuItem>
      <ExportChatItems chat={chat} />
      <SaveCaseItem chat={chat} />
      <MenuSeparator />
      <MenuItem icon={Trash2} danger onSelect={() => attempt(remove(chat))}>
        Delete…
      </MenuItem>
    </Menu>
  );
}

function RenameDialog({ chat, close }: { chat: ChatSummary; close(): void }): ReactNode {
  const [title, setTitle] = useState(chat.title);
  const rename = (): Promise<void> => call('chat/rename', { chat: chat.id, title });
  return (
    <FormDialog title="Rename chat" action="Rename" disabled={title.trim() === ''} onClose={close} onSubmit={rename}>
      <InputField label="Title" value={title} maxLength={200} onChange={setTitle} />
    </FormDialog>
  );
}
