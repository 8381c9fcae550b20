import { useCallback, useEffect, useRef, useState } from 'react';

type Following = { scrollerRef(element: HTMLElement | Window | null): void; keepUp(): void; follow(): void };

const UPWARD_KEYS = ['ArrowUp', 'PageUp', 'Home'];
/** For this long after its width changes, the list corrects its own position as its rows wrap anew. */
const REWRAP_MS = 600;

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
  let width = { px: list.clientWidth, since: 0 };
  on('scroll', ({ timeStamp }) => {
    const now = measure();
    if (list.clientWidth !== width.px) width = { px: list.clientWidth, since: timeStamp };
    // The position also falls when content shrinks, which is not the user's doing.
    if (now.top < last.top && now.room === last.room && timeStamp - width.since > REWRAP_MS) onChange(false);
    if (now.top > last.top && now.room - now.top < 4) onChange(true);
    last = now;
  });
  on('wheel', ({ deltaY }) => leaveIf(deltaY < 0));
  on('keydown', ({ key }) => leaveIf(UPWARD_KEYS.includes(key)));
  on('click', ({ target }) => leaveIf(target instanceof Element && target.closest('[aria-expanded=false]')));
  return () => listening.abort();
}

/** Holds a list at its end while it grows, until the user scrolls up or unfolds something to read it. */
export function useFollowing(): Following {
  const [list, setList] = useState<HTMLElement | null>(null);
  const following = useRef(true);

  const keepUp = useCallback(() => {
    // The list reports its new height before it has drawn it.
    requestAnimationFrame(() => following.current && list?.scrollTo(0, list.scrollHeight));
  }, [list]);

  const follow = useCallback(() => {
    following.current = true;
    keepUp();
  }, [keepUp]);

  useEffect(() => {
    if (!list) return undefined;
    const resizes = new ResizeObserver(keepUp);
    resizes.observe(list);
    const stop = watchReader(list, (atEnd) => {
      following.current = atEnd;
    });
    return () => {
      stop();
      resizes.disconnect();
    };
  }, [list, keepUp]);

  const scrollerRef = useCallback(
    (element: HTMLElement | Window | null) => setList(element instanceof HTMLElement ? element : null),
    [],
  );
  return { scrollerRef, keepUp, follow };
}
