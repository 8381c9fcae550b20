import './changes.css';
import { Columns2, FileDiff, Pencil, Undo2, X } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import type { ChatView, PlacedFinding } from '../../../protocol/chats.ts';
import { type FileChange, linesIn } from '../../../protocol/files.ts';
import type { ReviewedFile } from '../../../protocol/review.ts';
import { sitsOn } from '../../../view/findings.ts';
import { useRequest } from '../../connection/index.ts';
import type { DiffLine } from '../../kit/diff/rows.ts';
import {
  Button,
  ChangeDiff,
  DiffStat,
  Empty,
  Form,
  IconButton,
  Loading,
  plural,
  Select,
  submitOnEnter,
  TextArea,
  toast,
} from '../../kit/index.ts';
import { discardComments, type LineComment, samePlace, setComment, useComments } from '../../state/comments.ts';
import { showPanel, useNavigation } from '../../state/navigation.ts';
import { OpenInEditor } from '../markdown/file-link.tsx';
import { LineFinding, ReviewHead } from '../review/findings-on-diff.tsx';
import { openUndo } from '../rewind/rewind-dialog.tsx';
import { EarlierVersions } from './earlier-versions.tsx';

const OPEN_FILES = 10;
const PAGE = 100;
const REVIEWED = 'reviewed';

export function ChangesTab({ chat }: { chat: ChatView }): ReactNode {
  const checkpoints = useRequest('chat/checkpoints', { chat: chat.id }).data;
  const chosen = useNavigation((state) => state.checkpoint);
  // A rewind may have taken the chosen checkpoint away.
  const checkpoint = checkpoints?.every(({ id }) => id !== chosen) ? undefined : chosen;
  const options = (checkpoints ?? []).flatMap(({ id, kind, label }) =>
    kind === 'rewind' ? [] : { value: String(id), label: `${kind === 'task' ? 'Task:' : 'Step'} ${label}` },
  );
  const latest = checkpoints?.findLast(({ kind }) => kind !== 'rewind');
  const inCopy = checkpoints?.find(({ id }) => id === checkpoint)?.inCopy ?? chat.grant?.access === 'sandbox';
  const reviewed = chat.waiting?.approval.kind === 'step' && latest?.kind === 'step' ? latest.id : undefined;
  // Whoever was looking at an earlier step now has this one to review.
  useEffect(() => {
    if (reviewed !== undefined && useNavigation.getState().checkpoint !== undefined) showPanel('changes', reviewed);
  }, [reviewed]);
  const [split, setSplit] = useState(false);
  const [shown, setShown] = useState(PAGE);
  const { data: own, error } = useRequest('chat/changes', { chat: chat.id, checkpoint });
  const { data: checks, error: checksError } = useRequest('chat/checks', { chat: chat.id });
  // A chat that was opened for a review shows the reviewed change, until the user picks another.
  const [wantsWhole, setWantsWhole] = useState(false);
  const scope = checkpoint === undefined && !wantsWhole ? checks?.scope : undefined;
  const findings = Map.groupBy(checks?.findings ?? [], ({ path }) => path);
  const findingsOn = (change: FileChange): PlacedFinding[] =>
    findings.get(change.path)?.filter((finding) => sitsOn(finding, change)) ?? [];
  const hasFindings = (change: FileChange): number => Number(findingsOn(change).length > 0);
  const changes = scope ? scope.changes.toSorted((a, b) => hasFindings(b) - hasFindings(a)) : checks && own;
  function choose(value: string): void {
    setWantsWhole(value !== REVIEWED);
    showPanel('changes', Number(value) || undefined);
  }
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
          value={scope ? REVIEWED : String(checkpoint ?? '')}
          options={[
            ...(checks?.scope ? [{ value: REVIEWED, label: `Review of ${checks.scope.subject}` }] : []),
            { value: '', label: 'Whole chat' },
            ...options,
          ]}
          onChange={choose}
        />
        <span className="grow" />
        {changes && changes.length > 0 && <span className="rigid small muted">{plural(changes.length, 'file')}</span>}
        <DiffStat {...linesIn(changes ?? [])} />
        <IconButton icon={Columns2} label="Side by side" aria-pressed={split} onClick={toggleSplit} />
      </div>
      {!changes && <Loading error={error ?? checksError} />}
      {checks && scope && <ReviewHead chat={chat} scope={scope} view={checks} />}
      {!scope && inCopy && changes && changes.length > 0 && (
        <p className="small muted">These changes were made in the private copy.</p>
      )}
      {!scope && changes?.length === 0 && (
        <Empty icon={FileDiff} title="No changes">
          Edits appear here as Junior makes them. Click a line’s number to comment.
        </Empty>
      )}
      {changes?.slice(0, shown).map((change, index) => (
        <CommentedDiff
          // A file that was folded opens when the review ends with a finding in it.
          key={`${change.path} ${scope && hasFindings(change)}`}
          chat={chat}
          change={change}
          findings={findingsOn(change)}
          undo={scope ? undefined : () => undoFile(chat, change, checkpoint)}
          split={split}
          defaultOpen={index < OPEN_FILES || hasFindings(change) > 0}
        />
      ))}
      {changes && changes.length > shown && <Button onClick={() => setShown(shown + PAGE)}>Show more files</Button>}
      {!scope && chat.grant && <EarlierVersions chat={chat} />}
    </div>
  );
}

const undoLabel = ({ path }: FileChange): string => `Undo the changes to ${path}`;

function undoFile(chat: ChatView, change: FileChange, checkpoint: number | undefined): void {
  const scope = { chat: chat.id, to: checkpoint, alone: checkpoint !== undefined, paths: [change.path] };
  openUndo(undoLabel(change), { ...scope, files: true, conversation: false });
}

type Props = {
  chat: ChatView;
  change: ReviewedFile;
  findings: PlacedFinding[];
  /** Absent for a change that is not Junior's. */
  undo?(): void;
  split: boolean;
  defaultOpen: boolean;
};

/** One file of the Changes tab. */
function CommentedDiff({ chat, change, findings, undo, split, defaultOpen }: Props): ReactNode {
  const comments = useComments(chat.id, change.path);
  // The comment as it was before this edit. What is typed is kept at once, so that nothing can lose it.
  const [editing, setEditing] = useState<LineComment>();

  function commentOn({ kind, text: code, before, after }: DiffLine): LineComment {
    const place = { path: change.path, line: after ?? before ?? 0, removed: kind === 'removed', code };
    return comments.find((comment) => samePlace(comment, place)) ?? { ...place, text: '' };
  }

  function cancel(before: LineComment, typed: LineComment): void {
    setComment(chat.id, before);
    setEditing(undefined);
    if (typed.text !== before.text) toast('Discarded what you wrote.', () => setComment(chat.id, typed));
  }

  const findingsAt = ({ before, after }: DiffLine): PlacedFinding[] =>
    findings.filter(({ line, removed }) => line === (removed ? before : after));

  function below(line: DiffLine): ReactNode {
    return (
      <>
        {findingsAt(line).map((finding) => (
          <LineFinding key={finding.text} chat={chat} finding={finding} />
        ))}
        {commentBelow(line)}
      </>
    );
  }

  function commentBelow(line: DiffLine): ReactNode {
    const comment = commentOn(line);
    if (editing && samePlace(editing, comment)) {
      return (
        <Form className="line-comment stack" onSubmit={() => setEditing(undefined)}>
          <TextArea
            autoFocus
            aria-label="Comment"
            placeholder="What should change here?"
            defaultValue={comment.text}
            onChange={(text) => setComment(chat.id, { ...comment, text })}
            onKeyDown={submitOnEnter}
          />
          <div className="row">
            <Button small type="submit" variant="primary">
              Add comment
            </Button>
            <Button small variant="ghost" onClick={() => cancel(editing, comment)}>
              Cancel
            </Button>
          </div>
        </Form>
      );
    }
    return (
      comment.text && (
        <div className="line-comment row">
          <p className="verbatim grow">{comment.text}</p>
          <IconButton small icon={Pencil} label="Edit comment" onClick={() => setEditing(comment)} />
          <IconButton small icon={X} label="Delete comment" onClick={() => discardComments(chat.id, [comment])} />
        </div>
      )
    );
  }

  const actions = (
    <>
      <OpenInEditor chat={chat.id} change={change} />
      {undo && (
        <IconButton small icon={Undo2} label={undoLabel(change)} disabled={chat.status === 'running'} onClick={undo} />
      )}
    </>
  );
  return (
    <ChangeDiff
      change={change}
      split={split}
      defaultOpen={defaultOpen}
      actions={actions}
      below={below}
      isPinned={findings.length > 0 ? (line) => findingsAt(line).length > 0 : undefined}
      onComment={(line) => setEditing(commentOn(line))}
    />
  );
}
