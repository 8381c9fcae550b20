import { type RefObject, useCallback, useEffect, useState } from 'react';
import { flushSync } from 'react-dom';

const UPWARD_KEYS = ['ArrowUp', 'PageUp', 'Home'];
/** Rows have fractional heights, so the end is never hit exactly. */
const ROUNDING_PX = 4;

/** Reports when the user leaves the end of a list, and when they are back. Returns a function that stops listening. */
function watchReader(list: HTMLElement, onChange: (following: boolean) => void): () => void {
  const listening = new AbortController();
  function on<Type extends keyof HTMLElementEventMap>(
    type: Type,
    listener: (event: HTMLElementEventMap[Type]) => void,
  ): void {
    list.addEventListener(type, listener, { signal: listening.signal, passive: true });
  }
  function leaveIf(leaving: unknown): void {
    if (!leaving) return;
    // A scroll to the end may be made but not yet reported, and must not count as the user coming back.
    last = measure();
    if (last.room > 0) onChange(false);
  }
  const measure = (): { top: number; room: number } => ({
    top: list.scrollTop,
    room: list.scrollHeight - list.clientHeight,
  });
  let last = measure();
  on('scroll', () => {
    const now = measure();
    const atEnd = now.room - now.top < ROUNDING_PX;
    // The position also falls when content shrinks, which is not the user's doing.
    if (!atEnd && now.top < last.top && now.room === last.room) onChange(false);
    if (atEnd && now.top > last.top) onChange(true);
    last = now;
  });
  on('wheel', ({ deltaY }) => leaveIf(deltaY < 0));
  // Only the scroll bar belongs to the list itself.
  on('pointerdown', ({ target }) => leaveIf(target === list));
  on('keydown', ({ key }) => leaveIf(UPWARD_KEYS.includes(key)));
  on('click', ({ target }) => leaveIf(target instanceof Element && target.closest('[aria-expanded=false]')));
  return () => listening.abort();
}

/** Whether a list should stay at its end: it should, until the user scrolls up or unfolds something to read it. */
export function useFollowing(box: RefObject<HTMLElement | null>): { following: boolean; follow(): void } {
  const [following, setFollowing] = useState(true);

  useEffect(() => {
    if (!box.current) return undefined;
    // The list must let go within the frame in which the user moves.
    return watchReader(box.current, (atEnd) => flushSync(() => setFollowing(atEnd)));
  }, [box]);

  return { following, follow: useCallback(() => setFollowing(true), []) };
}
