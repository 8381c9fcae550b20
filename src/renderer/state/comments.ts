import { create } from 'zustand';

/** `removed` means that `line` counts in the file as it was. */
export type LineComment = { path: string; line: number; removed: boolean; code: string; text: string };

const NONE: LineComment[] = [];

const useStore = create<Record<string, LineComment[]>>(() => ({}));

export function samePlace(a: Omit<LineComment, 'text'>, b: Omit<LineComment, 'text'>): boolean {
  return a.path === b.path && a.line === b.line && a.removed === b.removed;
}

/** The comments on diff lines that the chat's next feedback or message will carry. */
export function useComments(chat: string | null): LineComment[] {
  return useStore((comments) => (chat && comments[chat]) || NONE);
}

/** Replaces the comment on a line. One with no text removes it. */
export function setComment(chat: string, comment: LineComment): void {
  const others = (useStore.getState()[chat] ?? []).filter((other) => !samePlace(other, comment));
  useStore.setState({ [chat]: comment.text.trim() ? [...others, comment] : others });
}

export function clearComments(chat: string): void {
  useStore.setState({ [chat]: NONE });
}

export function withComments(chat: string, text: string): string {
  const comments = (useStore.getState()[chat] ?? []).map(
    ({ path, line, removed, code, text: said }) =>
      `${path}:${line}${removed ? ' (removed)' : ''}\n> ${code.trim()}\n${said.trim()}`,
  );
  return [text.trim(), ...comments].filter(Boolean).join('\n\n');
}
