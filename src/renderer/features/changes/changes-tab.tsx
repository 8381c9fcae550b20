import './changes.css';
import { Columns2, FileDiff } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import { linesIn } from '../../../protocol/files.ts';
import { useRequest } from '../../connection/index.ts';
import { Button, DiffStat, Empty, IconButton, Loading, plural, Select } from '../../kit/index.ts';
import { showPanel, useNavigation } from '../../state/navigation.ts';
import { CommentedDiff } from './commented-diff.tsx';

const OPEN_FILES = 10;
const PAGE = 100;

export function ChangesTab({ chat }: { chat: ChatView }): ReactNode {
  const checkpoints = useRequest('chat/checkpoints', { chat: chat.id }).data;
  const chosen = useNavigation((state) => state.checkpoint);
  // A rewind may have taken the chosen checkpoint away.
  const checkpoint = checkpoints?.every(({ id }) => id !== chosen) ? undefined : chosen;
  const options = [{ id: '', label: 'Whole chat' }, ...(checkpoints ?? [])].map(({ id, label }) => ({
    value: String(id),
    label,
  }));
  const [split, setSplit] = useState(false);
  const [shown, setShown] = useState(PAGE);
  const { data: changes, error } = useRequest('chat/changes', { chat: chat.id, checkpoint });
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
      {!changes && <Loading error={error} />}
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
