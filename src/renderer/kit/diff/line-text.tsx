import type { ReactNode } from 'react';
import type { Token } from '../highlight.ts';

/** A line's coloured tokens, with the given character ranges marked. */
export function LineText({ tokens, marked = [] }: { tokens: Token[]; marked?: [number, number][] }): ReactNode {
  const pieces: ReactNode[] = [];
  let start = 0;
  for (const { text, className } of tokens) {
    const end = start + text.length;
    let from = start;
    for (const to of [...marked.flat().filter((edge) => edge > start && edge < end), end]) {
      if (to === from) continue;
      const Tag = marked.some(([first, last]) => from >= first && from < last) ? 'mark' : 'span';
      pieces.push(
        <Tag key={from} className={className}>
          {text.slice(from - start, to - start)}
        </Tag>,
      );
      from = to;
    }
    start = end;
  }
  return pieces;
}
