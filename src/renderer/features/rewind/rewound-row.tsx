import './rewind.css';
import { GitFork, History } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import { Button, Callout, ErrorNote, plural } from '../../kit/index.ts';
import { openUndo } from './rewind-dialog.tsx';

type Props = { chat: ChatView; event: EventOf<'chat.rewound'> };

/** The timeline's row for a rewind, with its undo. */
export function RewoundRow(props: Props): ReactNode {
  if (props.event.to !== props.event.undo) return <Rewound {...props} />;
  return (
    <p className="rewound-row row">
      <GitFork /> Forked here
    </p>
  );
}

function Rewound({ chat, event: { id, files, conversation } }: Props): ReactNode {
  const { data: outcome, reload } = useRequest('rewind/outcome', files ? { chat: chat.id, rewind: id } : null);
  const { run, busy, error } = useAction();
  const running = chat.status === 'running';
  const paths = outcome?.paths ?? [];
  const changed = paths.length > 1 ? plural(paths.length, 'file') : paths[0];
  const what = [conversation && 'the conversation', changed].filter(Boolean).join(' and ') || 'files';
  const undo = (): void =>
    openUndo('Undo the rewind', { chat: chat.id, to: id, files, conversation, alone: !conversation });
  const revert = (commit: string): Promise<void> =>
    run(() => call('commit/revert', { chat: chat.id, commit })).then(reload);
  return (
    <div className="stack tight">
      <div className="rewound-row row">
        <History /> <span className="truncate">Rewound {what}</span>
        <Button small variant="ghost" disabled={running} onClick={undo}>
          Undo rewind
        </Button>
      </div>
      {outcome?.commits.map((commit) => (
        <Callout
          key={commit.id}
          aside={
            <Button small busy={busy} disabled={running} onClick={() => revert(commit.id)}>
              Revert commit
            </Button>
          }
        >
          Commit <span className="mono">{commit.id.slice(0, 7)}</span> “{commit.subject}” is still in your repository.
        </Callout>
      ))}
      <ErrorNote error={error} />
    </div>
  );
}
