import { create } from 'zustand';
import { persist } from 'zustand/middleware';
import type { Attachment } from '../../protocol/events.ts';
import type { Effort } from '../../protocol/model.ts';

export type Draft = { text: string; attachments: Attachment[]; planning?: boolean; effort?: Effort };

const BLANK: Draft = { text: '', attachments: [] };

/** Browsers store a few megabytes at most, so a draft larger than this lasts only as long as the page. */
const STORED_CHARACTERS = 200_000;

export function sizeOf({ text, attachments }: Draft): number {
  return attachments.reduce((sum, attachment) => sum + attachment.text.length, text.length);
}

const useDrafts = create<Record<string, Draft>>()(
  persist(() => ({}), {
    name: 'junior.drafts',
    partialize: (drafts: Record<string, Draft>) =>
      Object.fromEntries(
        Object.entries(drafts).filter(([, draft]) => sizeOf(draft) > 0 && sizeOf(draft) < STORED_CHARACTERS),
      ),
  }),
);

/** A chat's unsent message; null is the chat that has yet to be created. */
export function useDraft(chat: string | null): Draft {
  return useDrafts((drafts) => drafts[chat ?? 'new'] ?? BLANK);
}

export function readDraft(chat: string | null): Draft {
  return useDrafts.getState()[chat ?? 'new'] ?? BLANK;
}

export function editDraft(chat: string | null, change: Partial<Draft>): void {
  useDrafts.setState({ [chat ?? 'new']: { ...readDraft(chat), ...change } });
}

export function clearDraft(chat: string | null): void {
  editDraft(chat, BLANK);
}

export function focusComposer(): void {
  document.getElementById('composer')?.focus();
}
