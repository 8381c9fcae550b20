import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import { type ReactNode, useCallback, useEffect, useLayoutEffect, useRef, useState } from 'react';
import { flushSync } from 'react-dom';
import { Button, type DrawRow, VirtualRows } from '../../kit/index.ts';

type FollowingListProps = {
  rows: readonly { key: string }[];
  draw: DrawRow;
  /** What stands after the rows. */
  foot: ReactNode;
  /** When this changes the list goes to its end, wherever the user had scrolled to. */
  move: unknown;
  /** Asks for the rows before these, if there are any. It is called once, as the user nears the top. */
  onEarlier?(): unknown;
};

const USUAL_ROW_PX = 40;
/** The user is offered the way back once the end is this far below. */
const FAR_PX = 240;

/** A list that opens at its end and follows it. What the user reads holds still while rows come and grow around it. */
export function FollowingList({ rows, draw, foot, move, onEarlier }: FollowingListProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  // The list stays at its end until the user scrolls up, or unfolds something to read it.
  const [following, setFollowing] = useState(true);
  const headPx = onEarlier ? 32 : 4;
  const list = useVirtualizer({
    count: rows.length,
    getScrollElement: () => box.current,
    getItemKey: useCallback((index: number) => rows[index]?.key ?? index, [rows]),
    estimateSize: () => USUAL_ROW_PX,
    initialOffset: rows.length * USUAL_ROW_PX,
    paddingStart: headPx,
    overscan: 10,
    anchorTo: 'end',
    // Whether the list is at its end is the user's wish, not a distance.
    scrollEndThreshold: following ? Infinity : -1,
  });

  // Measuring the rows moves the list, and may come after the observer below has had its turn.
  const rowsPx = list.getTotalSize();
  useLayoutEffect(() => {
    if (following && rowsPx > 0) list.scrollToEnd();
  }, [list, following, rowsPx]);

  useLayoutEffect(() => {
    if (!box.current || !following) return undefined;
    const resizes = new ResizeObserver(() => list.scrollToEnd());
    for (const part of [box.current, ...box.current.children]) resizes.observe(part);
    return () => {
      resizes.disconnect();
      list.cancelScroll();
    };
  }, [list, following]);

  useEffect(() => {
    if (!box.current) return undefined;
    // The list must let go within the frame in which the user moves.
    return watchReader(box.current, (atEnd) => flushSync(() => setFollowing(atEnd)));
  }, []);

  useEffect(() => {
    if (move) setFollowing(true);
  }, [move]);

  const nearTop = list.getVirtualItems()[0]?.index === 0 || rows.length === 0;
  useEffect(() => {
    if (nearTop) onEarlier?.();
  }, [nearTop, onEarlier]);

  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll the list */}
      <div ref={box} className="virtual-list timeline-list" tabIndex={0}>
        <div>
          <div className="timeline-head" style={{ height: headPx }}>
            {onEarlier && (
              <Button small variant="ghost" onClick={onEarlier}>
                Show earlier
              </Button>
            )}
          </div>
          <VirtualRows list={list} draw={draw} />
          {foot}
        </div>
      </div>
      {!following && !list.isAtEnd(FAR_PX) && (
        <Button small className="timeline-jump" icon={ArrowDown} onClick={() => setFollowing(true)}>
          Latest
        </Button>
      )}
    </>
  );
}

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
