import type { ReactNode } from 'react';
import { Disclosure } from '../../kit/index.ts';
import { useActivity } from '../chat/open-chat.ts';
import { Markdown } from '../markdown/markdown.tsx';
import { Outcome } from './outcome.tsx';
import type { Row } from './rows.ts';

/** What the model says. One component draws every stage of a reply, so that its text stays on the page throughout. */
export function WordsRow({ row }: { row: Extract<Row, { kind: 'stream' | 'text' | 'finish' }> }): ReactNode {
  const live = useActivity(({ streamed }) => (row.kind === 'stream' ? streamed : undefined));
  const text = row.kind === 'stream' ? live?.text : row.kind === 'text' ? row.text : row.event.answer;
  return (
    <div className="stack">
      {live?.reasoning && (
        <Disclosure summary="Thought">
          <p className="fold verbatim muted">{live.reasoning.trim()}</p>
        </Disclosure>
      )}
      {text && <Markdown text={text} streaming={row.kind === 'stream'} />}
      {row.kind === 'finish' && <Outcome event={row.event} />}
    </div>
  );
}
