import { Download, Upload } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatSummary } from '../../../protocol/chats.ts';
import { ARCHIVE_LIMIT } from '../../../protocol/traces.ts';
import { call } from '../../connection/index.ts';
import { attempt, MenuItem, textOf } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';

export function ExportChatItems({ chat }: { chat: ChatSummary }): ReactNode {
  return (
    <MenuItem icon={Download} onSelect={() => void attempt(save(chat.id))}>
      Export…
    </MenuItem>
  );
}

export function ImportChatItem(): ReactNode {
  return (
    <MenuItem icon={Upload} onSelect={chooseFile}>
      Import a chat…
    </MenuItem>
  );
}

async function save(chat: string): Promise<void> {
  const href = URL.createObjectURL(new Blob([await call('chat/export', { chat })], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `junior-${chat}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function chooseFile(): void {
  const input = Object.assign(document.createElement('input'), { type: 'file', accept: '.json' });
  input.addEventListener('change', () => input.files?.[0] && attempt(load(input.files[0])));
  input.click();
}

async function load(file: File): Promise<void> {
  if (file.size > ARCHIVE_LIMIT) throw new Error(`An exported chat may be at most ${ARCHIVE_LIMIT / 2 ** 20} MiB.`);
  openChat(await call('chat/import', { archive: await textOf(file) }));
}
