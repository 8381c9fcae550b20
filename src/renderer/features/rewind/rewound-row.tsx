import './rewind.css';
import { GitFork, History } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Button, Callout, ErrorNote } from '../../kit/index.ts';
import { openUndo } from './open-undo.tsx';

type Props = { chat: ChatView; event: EventOf<'chat.rewound'> };

/** The timeline's row for a rewind, with its undo. */
export function RewoundRow({ chat, event }: Props): ReactNode {
  const { id, files, conversation } = event;
  if (event.to === event.undo) {
    return (
      <p className="rewound-row row">
        <GitFork /> Forked here
      </p>
    );
  }
  const what = files && conversation && chat.grant ? 'files and conversation' : conversation ? 'conversation' : 'files';
  const undo = (): void =>
    openUndo('Undo the rewind', { chat: chat.id, to: id, files, conversation, alone: !conversation });
  return (
    <div className="stack tight">
      <div className="rewound-row row">
        <History /> Rewound the {what}
        <Button small variant="ghost" disabled={chat.status === 'running'} onClick={undo}>
          Undo rewind
        </Button>
      </div>
      {files && <StandingCommits chat={chat} event={event} />}
    </div>
  );
}

function StandingCommits({ chat, event }: Props): ReactNode {
  const { data: commits, reload } = useRequest('rewind/commits', { chat: chat.id, rewind: event.id });
  const { run, busy, error } = useAction();
  const revert = (commit: string): Promise<void> =>
    run(() => call('commit/revert', { chat: chat.id, commit })).then(reload);
  return (
    <>
      {commits?.map(({ id, subject }) => (
        <Callout
          key={id}
          aside={
            <Button small busy={busy} disabled={chat.status === 'running'} onClick={() => revert(id)}>
              Revert commit
            </Button>
          }
        >
          Commit <span className="mono">{id.slice(0, 7)}</span> “{subject}” is still in your repository.
        </Callout>
      ))}
      <ErrorNote error={error} />
    </>
  );
}
