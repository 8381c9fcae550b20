import './attempts.css';
import { Plus } from 'lucide-react';
import { lazy, type ReactNode, Suspense } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Attempt } from '../../../protocol/results.ts';
import type { AttemptView, RoundView } from '../../../protocol/timeline.ts';
import { stateOf } from '../../../view/attempts.ts';
import { call, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  ChangeDiff,
  Dialog,
  formatDuration,
  Loading,
  openDialog,
  plural,
  Spinner,
  type Tone,
  useTick,
} from '../../kit/index.ts';
import { CheckRuns } from '../harness/check-runs.tsx';
import { canAttempt, startAttempts } from './try-again.tsx';

const TraceTab = lazy(() => import('../trace/trace-tab.tsx'));

const FORMS = { tools: 'With tools', focused: 'From the code and the failure' };
const SHOWN_FILES = 6;
const OPEN_LINES = 24;

type Props = { chat: ChatView; round: RoundView };

export function AttemptsRow({ chat, round }: Props): ReactNode {
  const standing = useRequest('attempts/standing', { chat: chat.id, round: round.round }).data;
  const toCome = round.running ? round.count + 1 - round.attempts.length : 0;
  return (
    <section className="stack tight" aria-label="Attempts">
      <div className="row">
        <strong className="grow">Attempts</strong>
        {toCome > 0 && <span className="small muted">Up to {toCome} more</span>}
        {!round.running && canAttempt(chat) && (
          <Button small icon={Plus} onClick={() => startAttempts({ chat, from: round.from }, round.count)}>
            Try more
          </Button>
        )}
      </div>
      <ul className="attempts plain-list">
        {round.attempts.map((one) => (
          <AttemptCard key={one.number} chat={chat} round={round} view={one} stands={standing === one.number} />
        ))}
      </ul>
    </section>
  );
}

function AttemptCard({ chat, round, view, stands }: Props & { view: AttemptView; stands: boolean }): ReactNode {
  const { number, form, child, began, end } = view;
  const isRunning = !end && round.running && chat.status === 'running';
  const { changes = [], checks = [] } = end ?? {};
  const showTrace = (id: string): void =>
    openDialog((close) => (
      <Dialog wide title={`Trace of attempt ${number}`} onClose={close}>
        <Suspense fallback={<Loading />}>
          <TraceTab chat={{ id, listed: false }} />
        </Suspense>
      </Dialog>
    ));
  const take = (): Promise<unknown> => attempt(call('attempts/take', { chat: chat.id, round: round.round, number }));
  return (
    <li className="attempt framed-large stack tight" aria-label={`Attempt ${number}`} data-stands={stands}>
      <div className="row wrap">
        <strong className="grow">Attempt {number}</strong>
        {stands && <Badge tone="accent">in use</Badge>}
        {end ? <Badge tone={toneOf(end)}>{stateOf(end)}</Badge> : isRunning ? <Spinner /> : <Badge>Stopped</Badge>}
      </div>
      <p className="small muted">
        {form ? FORMS[form] : 'The work so far'}
        {end ? ` · ${formatDuration(end.ms)}` : isRunning && <Elapsed since={began} />}
      </p>
      {end?.state !== 'passed' && end?.why && <p className="small breakable">{end.why}</p>}
      <CheckRuns runs={checks} open={false} />
      {changes.slice(0, SHOWN_FILES).map((change) => (
        <ChangeDiff
          key={change.path}
          change={change}
          defaultOpen={changes.length === 1 && change.added + change.removed <= OPEN_LINES}
        />
      ))}
      {changes.length > SHOWN_FILES && (
        <p className="small muted">And {plural(changes.length - SHOWN_FILES, 'more file')}.</p>
      )}
      <div className="attempt-actions row wrap">
        {!stands && changes.length > 0 && end?.state !== 'stopped' && canAttempt(chat) && (
          <Button small onClick={take}>
            Take attempt {number}
          </Button>
        )}
        {child && end && (
          <Button small variant="ghost" aria-label={`Trace of attempt ${number}`} onClick={() => showTrace(child)}>
            Trace
          </Button>
        )}
      </div>
    </li>
  );
}

function toneOf(end: Attempt): Tone {
  if (end.state === 'passed') return end.checks.some(({ status }) => status === 'passed') ? 'good' : 'warn';
  return end.state === 'failed' || end.state === 'barred' ? 'bad' : 'neutral';
}

function Elapsed({ since }: { since: number }): ReactNode {
  return ` · ${formatDuration(Math.max(0, useTick(1_000) - since))}`;
}
