import { Pencil, Undo2, X } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { FileChange } from '../../../protocol/files.ts';
import type { DiffLine } from '../../kit/diff/rows.ts';
import { Button, ChangeDiff, Form, IconButton, submitOnEnter, TextArea } from '../../kit/index.ts';
import { type LineComment, samePlace, setComment, useComments } from '../../state/comments.ts';
import { OpenInEditor } from '../markdown/file-link.tsx';
import { openUndo } from '../rewind/rewind-dialog.tsx';

type Props = { chat: ChatView; change: FileChange; checkpoint?: number; split: boolean; defaultOpen: boolean };

/** One file of the Changes tab. */
export function CommentedDiff({ chat, change, checkpoint, split, defaultOpen }: Props): ReactNode {
  const comments = useComments(chat.id);
  const [editing, setEditing] = useState<LineComment>();

  function commentOn({ kind, text: code, before, after }: DiffLine): LineComment {
    const place = { path: change.path, line: after ?? before ?? 0, removed: kind === 'removed', code };
    return comments.find((comment) => samePlace(comment, place)) ?? { ...place, text: '' };
  }

  function save(comment: LineComment): void {
    setComment(chat.id, comment);
    setEditing(undefined);
  }

  function below(line: DiffLine): ReactNode {
    const comment = commentOn(line);
    if (editing && samePlace(editing, comment)) {
      return (
        <Form className="line-comment stack" onSubmit={() => save(editing)}>
          <TextArea
            autoFocus
            aria-label="Comment"
            placeholder="What should change here?"
            value={editing.text}
            onChange={(text) => setEditing({ ...editing, text })}
            onKeyDown={submitOnEnter}
          />
          <div className="row">
            <Button small type="submit" variant="primary">
              Add comment
            </Button>
            <Button small variant="ghost" onClick={() => setEditing(undefined)}>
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
          <IconButton small icon={X} label="Delete comment" onClick={() => save({ ...comment, text: '' })} />
        </div>
      )
    );
  }

  const label = `Undo the changes to ${change.path}`;
  const scope = { chat: chat.id, to: checkpoint, alone: checkpoint !== undefined, paths: [change.path] };
  const undo = (): void => openUndo(label, { ...scope, files: true, conversation: false });
  const actions = (
    <>
      <OpenInEditor chat={chat.id} change={change} />
      <IconButton small icon={Undo2} label={label} disabled={chat.status === 'running'} onClick={undo} />
    </>
  );
  return (
    <ChangeDiff
      change={change}
      split={split}
      defaultOpen={defaultOpen}
      actions={actions}
      below={below}
      onComment={(line) => setEditing(commentOn(line))}
    />
  );
}
