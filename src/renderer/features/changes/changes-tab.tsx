import './changes.css';
import { Columns2, FileDiff } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import { linesIn } from '../../../protocol/files.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, DiffStat, Empty, ErrorNote, IconButton, Loading, plural, Select } from '../../kit/index.ts';
import { showPanel, useNavigation } from '../../shell/navigation.ts';
import { checkpointOptions } from './checkpoints.ts';
import { CommentedDiff } from './commented-diff.tsx';

const OPEN_FILES = 10;
const PAGE = 100;

export function ChangesTab({ chat, events }: { chat: ChatView; events: ChatEvent[] }): ReactNode {
  const options = useMemo(() => checkpointOptions(events), [events]);
  // A rewind may have taken the chosen checkpoint away.
  const checkpoint = useNavigation((state) =>
    options.some(({ value }) => value === String(state.checkpoint)) ? state.checkpoint : undefined,
  );
  const [split, setSplit] = useState(false);
  const [shown, setShown] = useState(PAGE);
  const version = events.findLast(({ type }) => type === 'files.changed' || type === 'chat.rewound')?.id;
  const { data: changes, error } = useRequest('chat/changes', { chat: chat.id, checkpoint }, undefined, version);
  function toggleSplit(): void {
    setSplit(!split);
    // Two columns of code need the room.
    useNavigation.setState({ widePanel: !split });
  }

  return (
    <div className="stack">
      <div className="changes-bar row">
        <Select
          label="Changes of"
          value={String(checkpoint ?? '')}
          options={options}
          onChange={(value) => showPanel('changes', value ? Number(value) : undefined)}
        />
        <span className="grow" />
        {changes && changes.length > 0 && <span className="rigid small muted">{plural(changes.length, 'file')}</span>}
        <DiffStat {...linesIn(changes ?? [])} />
        <IconButton icon={Columns2} label="Side by side" aria-pressed={split} onClick={toggleSplit} />
      </div>
      <ErrorNote error={error} />
      {!changes && !error && <Loading />}
      {changes?.length === 0 && (
        <Empty icon={FileDiff} title="No changes">
          Edits appear here as Junior makes them. Click a line’s number to comment.
        </Empty>
      )}
      {changes?.slice(0, shown).map((change, index) => (
        <CommentedDiff
          key={change.path}
          chat={chat}
          change={change}
          checkpoint={checkpoint}
          split={split}
          defaultOpen={index < OPEN_FILES}
        />
      ))}
      {changes && changes.length > shown && <Button onClick={() => setShown(shown + PAGE)}>Show more files</Button>}
    </div>
  );
}
