import { GitCommitHorizontal } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { EventOf } from '../../../protocol/events.ts';
import { groundsOf, isSuccess, RESULT_NAMES, type TaskResult } from '../../../protocol/results.ts';
import type { RowOf } from '../../../protocol/timeline.ts';
import { Badge, Button, DiffStat, Disclosure, plural, type Tone } from '../../kit/index.ts';
import { showPanel } from '../../state/navigation.ts';
import { useActivity } from '../../state/open-chat.ts';
import { TryAgain } from '../attempts/try-again.tsx';
import { CheckRuns } from '../harness/check-runs.tsx';
import { FileLink } from '../markdown/file-link.tsx';
import { Markdown } from '../markdown/markdown.tsx';
import { useCheckpoint } from '../rewind/checkpoints.ts';

const SHOWN_FILES = 12;
const ENDINGS = { done: undefined, rejected: 'You ended this task.', replaced: 'This task was left unfinished.' };

/** What the model says. One component draws every stage of a reply, so that its text stays on the page throughout. */
export function WordsRow({ chat, row }: { chat: ChatView; row: RowOf<'stream' | 'text' | 'finish'> }): ReactNode {
  const live = useActivity(({ streamed }) => (row.kind === 'stream' ? streamed : undefined));
  const text = row.kind === 'stream' ? live?.text : row.kind === 'text' ? row.text : row.event.answer;
  return (
    <div className="stack">
      {live?.reasoning && (
        <Disclosure summary="Thought">
          <p className="fold verbatim muted">{live.reasoning.trim()}</p>
        </Disclosure>
      )}
      {row.kind === 'finish' && <Result chat={chat} row={row} />}
      {text && <Markdown text={text} streaming={row.kind === 'stream'} />}
      {row.kind === 'finish' && <Outcome event={row.event} />}
    </div>
  );
}

const RESULT_TONES: Record<TaskResult, Tone> = {
  failing: 'bad',
  blocked: 'warn',
  'nothing-done': 'bad',
  verified: 'good',
  checked: 'good',
  unchecked: 'warn',
  answered: 'neutral',
};

/** It stands before the model's words, which may say otherwise. */
function Result({ chat, row: { event, from } }: { chat: ChatView; row: RowOf<'finish'> }): ReactNode {
  const { result } = event;
  if (!result) return null;
  return (
    <section className="result row wrap" aria-label="Result">
      <Badge tone={RESULT_TONES[result]}>{RESULT_NAMES[result]}</Badge>
      <span className={isSuccess(result) ? 'grow breakable muted' : 'grow breakable'}>{groundsOf(event)}</span>
      {from !== undefined && <TryAgain chat={chat} from={from} />}
    </section>
  );
}

/** What the log says really happened in a task. */
function Outcome({
  event: { id: end, outcome, files, commits, checks },
}: {
  event: EventOf<'task.finished'>;
}): ReactNode {
  const task = useCheckpoint('task', end);
  return (
    <>
      {ENDINGS[outcome] && <p className="muted">{ENDINGS[outcome]}</p>}
      {files.length + commits.length + checks.length > 0 && (
        <section className="card framed-large stack tight" aria-label="What happened">
          <div className="row">
            <strong className="grow">
              {files.length > 0 ? `${plural(files.length, 'file')} changed` : 'No files changed'}
            </strong>
            {task?.inCopy && files.length + commits.length > 0 && <Badge>private copy</Badge>}
            {task?.undone && <Badge tone="warn">undone</Badge>}
            {files.length > 0 && (
              <Button small onClick={() => showPanel('changes', task?.id)}>
                Show changes
              </Button>
            )}
          </div>
          {files.slice(0, SHOWN_FILES).map((file) => (
            <div key={file.path} className="row">
              {file.after ? <FileLink path={file.path} /> : <del className="mono">{file.path}</del>}
              <DiffStat {...file} />
            </div>
          ))}
          {files.length > SHOWN_FILES && <p className="muted">And {files.length - SHOWN_FILES} more.</p>}
          {commits.map(({ id, subject, branch }) => (
            <div key={id} className="row">
              <GitCommitHorizontal className="muted" />
              <code className="muted">{id.slice(0, 7)}</code>
              <span className="truncate">{subject}</span>
              <span className="rigid muted">{task?.inCopy ? 'in the private copy only' : `on ${branch}`}</span>
            </div>
          ))}
          <CheckRuns runs={checks} open={false} />
        </section>
      )}
    </>
  );
}
