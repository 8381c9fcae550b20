import type { KeyboardEvent } from 'react';

export const MODIFIER = /Mac/.test(navigator.userAgent) ? '⌘' : 'Ctrl';

/** Whether the key belongs to an input method. Safari ends the composition first, and leaves only the key code. */
export function isComposing({ nativeEvent }: KeyboardEvent): boolean {
  return nativeEvent.isComposing || nativeEvent.keyCode === 229;
}

/** Enter in a text area submits its form; Shift+Enter breaks the line. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || isComposing(event)) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
