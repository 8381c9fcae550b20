import { ScanSearch } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call, useAction } from '../../connection/index.ts';
import { Button, Callout, ErrorNote } from '../../kit/index.ts';
import { openFile } from '../../shell/navigation.ts';

/** `open` findings have not been sent back or dismissed yet. */
type Props = { chat: ChatView; review?: EventOf<'review.finished'>; open: boolean; dismissed: boolean };

export function ReviewPart({ chat, review, open, dismissed }: Props): ReactNode {
  const action = useAction();
  const idle = chat.status === 'idle';
  const findings = review && !dismissed ? review.findings : [];
  return (
    <section className="stack" aria-label="Review">
      <div className="row">
        <h3 className="small muted grow">Independent review</h3>
        <Button
          small
          icon={ScanSearch}
          disabled={!idle}
          onClick={() => action.run(() => call('review/run', { chat: chat.id }))}
        >
          Review now
        </Button>
      </div>
      <ErrorNote error={action.error} />
      {review?.failure !== undefined && <Callout tone="warn">{review.failure}</Callout>}
      {review && review.failure === undefined && !review.findings.length && (
        <Callout tone="good">The reviewer found nothing.</Callout>
      )}
      {findings.map(({ path, line, text }) => (
        <div key={`${path}:${line}:${text}`} className="breakable">
          <button type="button" className="mono accent" onClick={() => openFile(chat.id, path, line)}>
            {`${path}:${line}`}
          </button>
          <p>{text}</p>
        </div>
      ))}
      {idle && open && findings.length > 0 && (
        <div className="row">
          <Button
            small
            variant="primary"
            onClick={() => action.run(() => call('review/fix', { chat: chat.id, findings }))}
          >
            Send for a fix
          </Button>
          <Button small variant="ghost" onClick={() => action.run(() => call('review/dismiss', { chat: chat.id }))}>
            Dismiss
          </Button>
        </div>
      )}
    </section>
  );
}
