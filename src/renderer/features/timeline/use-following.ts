import { useCallback, useEffect, useRef, useState } from 'react';

type Following = { scrollerRef(element: HTMLElement | Window | null): void; keepUp(): void; follow(): void };

/** Holds a list at its end while it grows, until the user scrolls up or unfolds something to read it. */
export function useFollowing(): Following {
  const [scroller, setScroller] = useState<HTMLElement | null>(null);
  const following = useRef(true);

  const keepUp = useCallback(() => {
    // The list reports its new height before it has drawn it.
    requestAnimationFrame(() => following.current && scroller?.scrollTo(0, scroller.scrollHeight));
  }, [scroller]);

  const follow = useCallback(() => {
    following.current = true;
    keepUp();
  }, [keepUp]);

  useEffect(() => {
    if (!scroller) return undefined;
    const listening = new AbortController();
    const options = { signal: listening.signal, passive: true };
    let last = { top: scroller.scrollTop, height: scroller.scrollHeight, room: scroller.clientHeight };
    scroller.addEventListener(
      'scroll',
      () => {
        const now = { top: scroller.scrollTop, height: scroller.scrollHeight, room: scroller.clientHeight };
        // The position also falls when content shrinks, which is not the user's doing.
        if (now.top < last.top && now.height === last.height && now.room === last.room) following.current = false;
        if (now.top > last.top && now.height - now.top - now.room < 4) following.current = true;
        last = now;
      },
      options,
    );
    const release = (): void => {
      if (scroller.scrollTop > 0) following.current = false;
    };
    scroller.addEventListener('wheel', ({ deltaY }) => deltaY < 0 && release(), options);
    scroller.addEventListener(
      'click',
      ({ target }) => target instanceof Element && target.closest('[aria-expanded=false]') && release(),
      options,
    );
    const resizes = new ResizeObserver(keepUp);
    resizes.observe(scroller);
    return () => {
      listening.abort();
      resizes.disconnect();
    };
  }, [scroller, keepUp]);

  const scrollerRef = useCallback(
    (element: HTMLElement | Window | null) => setScroller(element instanceof HTMLElement ? element : null),
    [],
  );
  return { scrollerRef, keepUp, follow };
}
