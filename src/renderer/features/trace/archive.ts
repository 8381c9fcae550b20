import { ARCHIVE_LIMIT } from '../../../protocol/traces.ts';
import { call } from '../../connection/index.ts';
import { attempt, textOf } from '../../kit/index.ts';
import { openChat } from '../../state/navigation.ts';

export async function exportChat(chat: string): Promise<void> {
  const href = URL.createObjectURL(new Blob([await call('chat/export', { chat })], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: `junior-${chat}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function importChat(): void {
  const input = Object.assign(document.createElement('input'), { type: 'file', accept: '.json' });
  input.addEventListener('change', () => input.files?.[0] && attempt(load(input.files[0])));
  input.click();
}

async function load(file: File): Promise<void> {
  if (file.size > ARCHIVE_LIMIT) throw new Error(`An exported chat may be at most ${ARCHIVE_LIMIT / 2 ** 20} MiB.`);
  openChat(await call('chat/import', { archive: await textOf(file) }));
}
