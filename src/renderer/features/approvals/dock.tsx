import { RESULT_NAMES } from '../../../protocol/results.ts';
import { TryAgain } from '../attempts/try-again.tsx';
import { FormCard } from './form-card.tsx';
import './dock.css';
import { CirclePause, Play } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { fixOf } from '../../../protocol/approvals.ts';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Finding, Sensor } from '../../../protocol/checks.ts';
import type { Pause } from '../../../protocol/events.ts';
import type { Grant } from '../../../protocol/files.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt, Badge, Button, Callout, DiffStat, Disclosure, Log, plural } from '../../kit/index.ts';
import { focusComposer } from '../../state/drafts.ts';
import { go, newChat, showPanel } from '../../state/navigation.ts';
import { useOpenChat } from '../../state/open-chat.ts';
import { askForGrant } from '../grants/grant-dialog.tsx';
import { useServing } from '../models/model-state.tsx';
import { FindingList } from '../review/finding-list.tsx';
import { openUndoStep } from '../rewind/rewind-dialog.tsx';
import { AccessCard } from './access-card.tsx';
import { decide, useLeftoverWords } from './answers.tsx';
import { AskedCard } from './asked-card.tsx';
import { CallCard } from './call-card.tsx';
import { PlanCard } from './plan-card.tsx';
import { Question } from './question.tsx';

/** Whatever the task waits for, above the composer. */
export function Dock({ chat }: { chat: ChatView }): ReactNode {
  const start = useOpenChat(({ rows }) => rows.findLast(({ kind }) => kind === 'step')?.id);
  const from = useOpenChat(({ rows }) => rows.findLast((row) => row.kind === 'step')?.event.at);
  useLeftoverWords(chat);
  if (chat.held) return <AccessCard key={`held-${chat.held.id}`} chat={chat} asked={chat.held} held={chat.held.id} />;
  if (chat.form) return <FormCard key={`form-${chat.form.id}`} chat={chat} form={chat.form} />;
  if (!chat.waiting) return chat.pause && <PauseCard chat={chat} pause={chat.pause} />;
  const { id, approval } = chat.waiting;
  switch (approval.kind) {
    case 'plan':
      return <PlanCard key={id} chat={chat} id={id} plan={approval} />;
    case 'call':
      return <CallCard key={id} chat={chat} approval={approval} />;
    case 'question':
      return <AskedCard key={id} chat={chat} asked={approval} />;
    case 'access':
      return <AccessCard key={id} chat={chat} asked={approval} />;
    case 'step': {
      const step = chat.steps[approval.index];
      return (
        <Question
          key={id}
          chat={chat}
          title={`Step ${approval.index + 1} is ready`}
          aside={
            <>
              {approval.failing && <Badge tone="bad">checks fail</Badge>}
              {from !== undefined && <TryAgain chat={chat} from={from} />}
              <Button small variant="ghost" onClick={() => showPanel('changes', start)}>
                Review changes {step && <DiffStat {...step} />}
              </Button>
            </>
          }
          primary={{ label: 'Continue' }}
          revisable
          reject={{
            label: 'Undo step',
            title: 'Undo this step and end the task',
            onClick: () => openUndoStep(chat.id, id, start),
          }}
        />
      );
    }
    case 'sensors':
      return <ChecksCard key={id} chat={chat} sensors={approval.sensors} />;
    case 'findings':
      return <FindingsCard key={id} chat={chat} findings={approval.findings} />;
  }
}

function FindingsCard({ chat, findings }: { chat: ChatView; findings: Finding[] }): ReactNode {
  const fixOnly = (finding: Finding, number: number): ReactNode =>
    findings.length > 1 && (
      <Button
        small
        aria-label={`Fix only finding ${number}`}
        title="The others stay open, in the Checks tab"
        onClick={() => attempt(decide(chat, fixOf([finding])))}
      >
        Fix only
      </Button>
    );
  return (
    <Question
      chat={chat}
      title={`The reviewer found ${plural(findings.length, 'problem')}`}
      primary={{ label: 'Fix them', decision: fixOf(findings) }}
      revisable
      reject={{ label: 'Dismiss', title: 'You can reopen them in the Checks tab' }}
    >
      <FindingList findings={findings} aside={fixOnly} />
    </Question>
  );
}

function ChecksCard({ chat, sensors }: { chat: ChatView; sensors: Sensor[] }): ReactNode {
  const [kept, setKept] = useState(sensors.map(({ name }) => name));
  const toggle = (name: string): void =>
    setKept(kept.includes(name) ? kept.filter((other) => other !== name) : [...kept, name]);
  return (
    <Question
      chat={chat}
      title="Run this project’s checks as Junior works?"
      primary={{
        label: 'Use these checks',
        decision: { verdict: 'approve', sensors: kept },
        disabled: kept.length === 0,
      }}
      reject={{ label: 'No, thanks' }}
    >
      <p className="muted">
        They run in the sandbox, and are kept in a file under <code>.junior/</code> that you can edit.
      </p>
      {sensors.map(({ name, level, command }) => (
        <label key={name} className="row">
          <input type="checkbox" checked={kept.includes(name)} onChange={() => toggle(name)} />
          <code className="grow">{command}</code>
          <span className="rigid small muted">{LEVEL_NAMES[level]}</span>
        </label>
      ))}
    </Question>
  );
}

type Fix = { label: string; run(): void };

const showModels = (): void => go({ screen: 'models' });

function likelyFix({ reason, failure }: Pause, chat: ChatView, grants: Grant[] | undefined): Fix | undefined {
  const limits = { label: 'Raise the limit', run: () => go({ screen: 'settings', section: 'limits' }) };
  const hint = { label: 'Give a hint', run: focusComposer };
  switch (reason) {
    case 'model':
      return { label: 'Check the model', run: showModels };
    case 'bad-calls':
      return { label: 'Try another model', run: showModels };
    case 'step-limit':
    case 'task-limit':
    case 'over-budget':
      return limits;
    case 'stalled':
      return failure === 'silent' ? limits : hint;
    case 'loop':
    case 'blocked':
      return hint;
    case 'context':
      return { label: 'Start a new chat', run: () => newChat() };
    case 'hook':
      return { label: 'See the hooks', run: () => go({ screen: 'harness' }) };
    case 'folder':
      return grants && accessFix(chat, grants);
    case 'stopped':
    case 'interrupted':
    case 'failed':
      return undefined;
  }
}

/** Where the grant is as it was, the folder itself is missing, and no button helps. */
function accessFix({ id, grant }: ChatView, grants: Grant[]): Fix | undefined {
  const stored = grants.find(({ folder }) => folder === grant?.folder);
  if (!grant || !stored) return { label: 'Grant the folder', run: () => askForGrant(grant?.folder) };
  if (stored.access === grant.access) return undefined;
  const run = (): void => void attempt(call('grant/set', grant).then(() => call('task/resume', { chat: id })));
  return { label: `Give back ${grant.access} access`, run };
}

function PauseCard({ chat, pause }: { chat: ChatView; pause: Pause }): ReactNode {
  const modelless = useServing()?.choice === null && pause.reason === 'model';
  const grants = useRequest('grant/list', pause.reason === 'folder' ? {} : null).data;
  const fix = modelless ? { label: 'Choose a model', run: showModels } : likelyFix(pause, chat, grants);
  const calm = pause.reason === 'stopped' || pause.reason === 'interrupted';
  const ask = (name: 'task/resume' | 'task/drop'): Promise<void> =>
    attempt(call(name, { chat: chat.id })).then(focusComposer);
  const actions = (
    <>
      <Button
        variant={modelless ? 'plain' : 'primary'}
        icon={Play}
        data-dock-primary="Resume"
        onClick={() => ask('task/resume')}
      >
        Resume
      </Button>
      {fix && (
        <Button variant={modelless ? 'primary' : 'plain'} onClick={fix.run}>
          {fix.label}
        </Button>
      )}
      <Button
        variant="ghost"
        title="The files stay as they are. You can reopen the task until your next message"
        onClick={() => ask('task/drop')}
      >
        End task
      </Button>
    </>
  );
  return (
    <section className="pause" aria-label="Paused">
      <Callout tone={calm ? 'neutral' : 'warn'} icon={CirclePause} actions={actions}>
        {pause.reason === 'blocked' && <Badge tone="warn">{RESULT_NAMES.blocked}</Badge>}
        <p>{modelless ? 'No model is chosen yet. Choose one, then resume.' : pause.message}</p>
        {pause.detail && (
          <Disclosure summary="Details">
            <Log label="Error details" text={pause.detail} />
          </Disclosure>
        )}
      </Callout>
    </section>
  );
}
