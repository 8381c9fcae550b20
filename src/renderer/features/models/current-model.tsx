import {
  CircleCheck,
  CircleHelp,
  CircleX,
  Download,
  Ellipsis,
  Play,
  RotateCw,
  SlidersHorizontal,
  Square,
  Stethoscope,
  Trash2,
  TriangleAlert,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { Choice, SelfTest, ServingStatus, Progress as StartProgress } from '../../../protocol/serving.ts';
import { bytesText, checkTitles, type Fact, figureFacts, verdictOf } from '../../../protocol/serving-words.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Badge,
  Button,
  Callout,
  Card,
  Disclosure,
  ErrorNote,
  formatDuration,
  IconButton,
  LiveLog,
  Menu,
  MenuItem,
  Progress,
  useTick,
} from '../../kit/index.ts';
import { openConnect } from './connect-dialog.tsx';
import { openCustom } from './custom-dialog.tsx';
import { stateOf, useReach } from './model-state.tsx';
import { FailureNote, StartButton, startModel } from './start.tsx';
import { forgetModel } from './used-models.tsx';

export function CurrentModel({ status, choice }: { status: ServingStatus; choice: Choice }): ReactNode {
  const { now, title, selfTest } = status;
  const testing = useAction();
  const outside = choice.kind === 'server';
  const reach = useReach(choice);
  const { word, tone } = stateOf(status, reach);
  return (
    <Card id="current-model" tabIndex={-1} role="group" aria-label="Current model">
      <div className="row">
        <div className="grow">
          <div className="row">
            <strong className="model-title truncate">{title}</strong>
            {(!outside || tone === 'bad') && <Badge tone={tone}>{word}</Badge>}
          </div>
          <p className="muted truncate">{whereOf(status, choice)}</p>
        </div>
        {now.state === 'ready' && (
          <Button icon={Stethoscope} busy={testing.busy} onClick={() => testing.run(() => call('models/test', {}))}>
            Self-test
          </Button>
        )}
        <Controls status={status} choice={choice} />
      </div>
      {now.state === 'starting' && <Starting progress={now.progress} since={now.since} />}
      {now.state === 'failed' && <FailureNote failure={now.failure} />}
      <ErrorNote error={reach.error} />
      {/* A self-test has its own word on the context. */}
      {reach.data?.warning && !selfTest && <Callout tone="warn">{reach.data.warning}</Callout>}
      {now.state === 'ready' && <LiveFigures />}
      <ErrorNote error={testing.error} />
      {now.state === 'ready' && selfTest && <SelfTestReport test={selfTest} />}
      {!outside && (
        <Disclosure summary="Server log">
          <LiveLog label="Server log" request="models/logs" params={{}} />
        </Disclosure>
      )}
    </Card>
  );
}

function whereOf({ now, needsDownload }: ServingStatus, choice: Choice): string {
  if (choice.kind === 'server') return `Your server at ${choice.baseUrl}`;
  const runner = choice.kind === 'vllm' ? `vLLM in a container${choice.host ? ` on ${choice.host}` : ''}` : 'llama.cpp';
  if (needsDownload) return `${runner}. Press Start to download what it still needs.`;
  if (now.state === 'starting-elsewhere') return `${runner}. Another Junior window or terminal is starting it.`;
  if (now.state === 'stopped') return `${runner}. It starts with your next message.`;
  return now.state === 'ready' ? `${runner}, at ${now.baseUrl}` : runner;
}

function Controls({ status: { now }, choice }: { status: ServingStatus; choice: Choice }): ReactNode {
  const stopping = useAction();
  const managed = choice.kind === 'server' ? undefined : choice;
  const live = now.state === 'ready' || now.state === 'starting';
  return (
    <>
      {managed && live && (
        <Button icon={Square} busy={stopping.busy} onClick={() => stopping.run(() => attempt(call('models/stop', {})))}>
          {now.state === 'ready' ? 'Stop' : 'Cancel'}
        </Button>
      )}
      {managed && !live && now.state !== 'starting-elsewhere' && (
        <StartButton icon={Play} choice={managed}>
          Start
        </StartButton>
      )}
      <Menu align="end" trigger={<IconButton icon={Ellipsis} label="More for this model" />}>
        <MenuItem
          icon={SlidersHorizontal}
          onSelect={() => (choice.kind === 'server' ? openConnect(choice) : openCustom(choice))}
        >
          Change settings…
        </MenuItem>
        {managed && (
          <MenuItem icon={RotateCw} disabled={now.state !== 'ready'} onSelect={() => attempt(startModel(managed))}>
            Restart
          </MenuItem>
        )}
        {managed?.kind === 'llama.cpp' && (
          <MenuItem icon={Download} onSelect={() => attempt(startModel(managed, true))}>
            Update llama-server…
          </MenuItem>
        )}
        <MenuItem danger icon={Trash2} onSelect={() => forgetModel(choice, true)}>
          {managed ? 'Remove the server…' : 'Disconnect…'}
        </MenuItem>
      </Menu>
    </>
  );
}

function Starting({ progress, since }: { progress: StartProgress; since: number }): ReactNode {
  const seconds = Math.floor((useTick(1_000) - since) / 1_000);
  const { label, bytes, share } = progress;
  const figures = [bytesText(progress), seconds > 0 && formatDuration(seconds * 1_000)].filter(Boolean);
  return (
    <div className="stack tight">
      <div className="row">
        <span className="grow" role="status">
          {label}
        </span>
        <span className="model-count muted">{figures.join(' · ')}</span>
      </div>
      <Progress label={label} value={bytes?.total ? bytes.done / bytes.total : share} />
    </div>
  );
}

function LiveFigures(): ReactNode {
  const { data } = useRequest('models/figures', {}, { pollMs: 2_000 });
  return data && <Facts facts={figureFacts(data)} />;
}

export function Facts({ facts }: { facts: Fact[] }): ReactNode {
  if (facts.length === 0) return null;
  return (
    <dl className="model-facts">
      {facts.map(({ name, value }) => (
        <div key={name}>
          <dt className="small muted">{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

const MARKS = {
  passed: { Icon: CircleCheck, colour: 'good' },
  warning: { Icon: TriangleAlert, colour: 'warn' },
  failed: { Icon: CircleX, colour: 'bad' },
  unknown: { Icon: CircleHelp, colour: 'muted' },
};

function SelfTestReport({ test }: { test: SelfTest }): ReactNode {
  return (
    <div className="stack">
      <ul className="model-checks plain-list" aria-label="Self-test">
        {test.checks.map(({ name, outcome, note }) => {
          const { Icon, colour } = MARKS[outcome];
          return (
            <li key={name}>
              <Icon className={colour} role="img" aria-label={outcome} />
              <span>{checkTitles[name]}</span>
              <span className="muted">{note}</span>
            </li>
          );
        })}
      </ul>
      <p className={test.calls ? undefined : 'bad'}>{verdictOf(test)}</p>
    </div>
  );
}
