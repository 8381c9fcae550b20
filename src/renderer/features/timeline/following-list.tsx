import { useVirtualizer } from '@tanstack/react-virtual';
import { ArrowDown } from 'lucide-react';
import { type ReactNode, useCallback, useEffect, useLayoutEffect, useRef } from 'react';
import { Button, type DrawRow, VirtualRows } from '../../kit/index.ts';
import { useFollowing } from './use-following.ts';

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
  const { following, follow } = useFollowing(box);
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
    scrollEndThreshold: following ? Number.POSITIVE_INFINITY : -1,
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
    if (move) follow();
  }, [move, follow]);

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
        <Button small className="timeline-jump" icon={ArrowDown} onClick={follow}>
          Latest
        </Button>
      )}
    </>
  );
}
