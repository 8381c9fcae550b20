import { Fragment, type ReactNode, useMemo, useState } from 'react';
import type { FileDiff } from '../../../protocol/files.ts';
import { plural } from '../../../view/format.ts';
import { HIGHLIGHT_LIMIT, highlightLines, type Token } from '../highlight.ts';
import { VirtualList } from '../virtual-list.tsx';
import { LineText } from './line-text.tsx';
import { changedWords, type DiffLine, diffLines, isChanged, layOut, splitLines } from './rows.ts';

export type DiffOptions = {
  /** Side by side. */
  split?: boolean;
  /** Makes each line's number a button. */
  onComment?(line: DiffLine): void;
  /** What to draw under a line, such as its comment. */
  below?(line: DiffLine): ReactNode;
  /** The lines that must be in sight. In a long diff, all that is far from them is folded. */
  isPinned?(line: DiffLine): boolean;
};

const SIGNS = { same: '', added: '+', removed: '−' };
const VIRTUAL_FROM = 200;

/** Colours a whole text where that is quick, since strings and comments span lines; otherwise each line as it is drawn. */
function colourer(lines: string[], language: string): (number: number) => Token[] {
  const text = lines.join('\n');
  const whole = text.length <= HIGHLIGHT_LIMIT ? highlightLines(text, language) : undefined;
  return (number) => (whole ? whole[number - 1] : highlightLines(lines[number - 1] ?? '', language)[0]) ?? [];
}

export function DiffBody({
  diff,
  split = false,
  onComment,
  below,
  isPinned,
}: DiffOptions & { diff: FileDiff }): ReactNode {
  const [opened, setOpened] = useState<number[]>([]);
  const { lines, colourBefore, colourAfter } = useMemo(() => {
    const [before, after] = [splitLines(diff.before), splitLines(diff.after)];
    const language = diff.path.split(/[./]/).at(-1)?.toLowerCase() ?? '';
    return {
      lines: diffLines(before, after),
      colourBefore: colourer(before, language),
      colourAfter: colourer(after, language),
    };
  }, [diff]);
  const paired = split && diff.before !== null && diff.after !== null;
  const rows = useMemo(() => {
    const pinned = new Set(isPinned && lines.filter(isPinned));
    const isLong = pinned.size > 0 && layOut(lines, false, []).length >= VIRTUAL_FROM;
    return layOut(lines, paired, opened, (line) => pinned.has(line) || (!isLong && isChanged(line)));
  }, [lines, paired, opened, isPinned]);

  function drawLine(line: DiffLine | undefined, number: number | undefined): ReactNode {
    if (!line) return <div className="diff-line" data-kind="blank" />;
    const label = `Comment on ${line.kind === 'removed' ? 'removed ' : ''}line ${number}`;
    return (
      <div className="diff-line" data-kind={line.kind}>
        {onComment && line.kind !== 'same' ? (
          <button
            type="button"
            className="diff-number"
            aria-label={label}
            title={label}
            onClick={() => onComment(line)}
          >
            {number}
          </button>
        ) : (
          <span className="diff-number">{number}</span>
        )}
        <span className="diff-sign">{SIGNS[line.kind]}</span>
        <span className="diff-text">
          <LineText
            tokens={line.after ? colourAfter(line.after) : colourBefore(line.before ?? 0)}
            marked={changedWords(line.text, line.partner)}
          />
        </span>
      </div>
    );
  }

  function drawRow(index: number): ReactNode {
    const row = rows[index];
    if (!row) return null;
    if ('gap' in row) {
      return (
        <button key={index} type="button" className="diff-gap" onClick={() => setOpened([...opened, row.gap])}>
          Show {plural(row.hidden, row.changed ? 'line' : 'unchanged line')}
          {row.changed && ' with changes'}
        </button>
      );
    }
    if ('line' in row) {
      return (
        <Fragment key={index}>
          {drawLine(row.line, row.line.after ?? row.line.before)}
          {below?.(row.line)}
        </Fragment>
      );
    }
    return (
      <Fragment key={index}>
        <div className="diff-pair">
          {drawLine(row.left, row.left?.before)}
          {drawLine(row.right, row.right?.after)}
        </div>
        {row.left && row.left !== row.right && below?.(row.left)}
        {row.right && below?.(row.right)}
      </Fragment>
    );
  }

  if (diff.note) return <p className="diff-note muted">{diff.note}</p>;
  if (lines.every(({ kind }) => kind === 'same')) {
    return (
      <p className="diff-note muted">
        {lines.length === 0 ? 'The file is empty.' : 'Only line endings, encoding or permissions differ.'}
      </p>
    );
  }
  if (rows.length < VIRTUAL_FROM) return <div className="diff-body">{rows.map((_, index) => drawRow(index))}</div>;
  return <VirtualList className="diff-body" count={rows.length} rowPx={19} draw={drawRow} />;
}
