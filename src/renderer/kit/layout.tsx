import './layout.css';
import { ChevronRight } from 'lucide-react';
import { type ComponentProps, type Key, type ReactNode, useLayoutEffect, useRef, useState } from 'react';

type Titled = { title: string; actions?: ReactNode; children: ReactNode };

export function Screen({ title, actions, children }: Titled): ReactNode {
  return (
    <div className="screen">
      <header className="screen-bar row">
        <h1 className="grow truncate">{title}</h1>
        {actions}
      </header>
      <div className="screen-scroll">
        <div className="screen-body stack">{children}</div>
      </div>
    </div>
  );
}

export function Section({ title, description, actions, children }: Titled & { description?: ReactNode }): ReactNode {
  return (
    <section className="stack" aria-label={title}>
      <div className="row">
        <div className="grow">
          <h2 className="section-title">{title}</h2>
          {description && <p className="muted">{description}</p>}
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}

export function Card({ className = '', ...rest }: ComponentProps<'div'>): ReactNode {
  return <div className={`card framed-large stack ${className}`} {...rest} />;
}

/** `end` aligns numbers and buttons to the right; `hideTitle` keeps the title for screen readers alone. */
export type Column<Row> = { title: string; cell(row: Row): ReactNode; end?: boolean; hideTitle?: boolean };

type TableProps<Row> = {
  label: string;
  rows: readonly Row[];
  columns: Column<Row>[];
  /** For rows that come and go while one holds the focus. */
  rowKey?(row: Row): Key;
};

export function Table<Row>({ label, rows, columns, rowKey }: TableProps<Row>): ReactNode {
  return (
    <div className="table-frame framed-large">
      <table className="table" aria-label={label}>
        <thead>
          <tr>
            {columns.map(({ title, end, hideTitle }) => (
              <th key={title} scope="col" data-end={end}>
                <span className={hideTitle ? 'visually-hidden' : undefined}>{title}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey?.(row) ?? index}>
              {columns.map(({ title, end, cell }) => (
                <td key={title} data-end={end}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Plain text that scrolls. With `follow` it stays at the end, until the user scrolls up. */
export function Log({ label, text, follow }: { label: string; text: string; follow?: boolean }): ReactNode {
  const element = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (follow && text && atEnd.current) element.current?.scrollTo(0, element.current.scrollHeight);
  }, [follow, text]);
  return (
    <pre
      ref={element}
      className="log framed"
      role="log"
      aria-live="off"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: log }) => {
        atEnd.current = log.scrollHeight - log.scrollTop - log.clientHeight < 8;
      }}
    >
      {text}
    </pre>
  );
}

type DisclosureProps = { summary: ReactNode; defaultOpen?: boolean; children: ReactNode };

/** One line that opens. Its children are mounted only then, so they may fetch what they show. */
export function Disclosure({ summary, defaultOpen = false, children }: DisclosureProps): ReactNode {
  const [open, setOpen] = useState(defaultOpen);
  return (
    <div className="stack tight">
      <button type="button" className="disclosure-summary" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight />
        {summary}
      </button>
      {open && children}
    </div>
  );
}
