import { useVirtualizer, type Virtualizer } from '@tanstack/react-virtual';
import { memo, type ReactNode, useEffect, useRef } from 'react';

/** Draws a row. Rows are drawn again when this function changes, and never because the list scrolled. */
export type DrawRow = (index: number) => ReactNode;

const Drawn = memo(function Drawn({ index, draw }: { index: number; draw: DrawRow }): ReactNode {
  return draw(index);
});

/** The rows in and near view. They stand in the normal flow, between spaces as tall as the rest. */
export function VirtualRows({ list, draw }: { list: Virtualizer<HTMLDivElement, Element>; draw: DrawRow }): ReactNode {
  const items = list.getVirtualItems();
  const start = list.options.paddingStart;
  const marginTop = (items[0]?.start ?? start) - start;
  const paddingBottom = list.getTotalSize() - (items.at(-1)?.end ?? start);
  return (
    <div style={{ marginTop, paddingBottom }}>
      {items.map(({ key, index }) => (
        <div key={key} ref={list.measureElement} data-index={index}>
          <Drawn index={index} draw={draw} />
        </div>
      ))}
    </div>
  );
}

type VirtualListProps = {
  className: string;
  count: number;
  /** The height of a usual row. */
  rowPx: number;
  draw: DrawRow;
  /** The row to bring into view. */
  shown?: number;
};

/** A box that scrolls through any number of rows. Its class must limit its height. */
export function VirtualList({ className, count, rowPx, draw, shown }: VirtualListProps): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const list = useVirtualizer({ count, getScrollElement: () => box.current, estimateSize: () => rowPx, overscan: 10 });
  useEffect(() => {
    if (shown !== undefined) list.scrollToIndex(shown);
  }, [list, shown]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll the list
    <div ref={box} className={`virtual-list ${className}`} tabIndex={0}>
      <VirtualRows list={list} draw={draw} />
    </div>
  );
}
