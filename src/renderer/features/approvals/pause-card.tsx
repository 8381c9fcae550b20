import { CirclePause, Play } from 'lucide-react';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Pause } from '../../../protocol/events.ts';
import { call } from '../../connection/index.ts';
import { attempt, Button, Callout, Disclosure, Log } from '../../kit/index.ts';
import { focusComposer } from '../../state/drafts.ts';
import { go, newChat } from '../../state/navigation.ts';
import { askForGrant } from '../grants/grant-dialog.tsx';
import { useServing } from '../models/model-state.tsx';

type Fix = { label: string; run(): void };

function likelyFix({ reason, failure }: Pause, chat: ChatView): Fix | undefined {
  const limits = { label: 'Raise the limit', run: () => go({ screen: 'settings', section: 'limits' }) };
  switch (reason) {
    case 'model':
      return failure === 'silent' ? limits : { label: 'Check the model', run: () => go({ screen: 'models' }) };
    case 'bad-calls':
      return { label: 'Try another model', run: () => go({ screen: 'models' }) };
    case 'step-limit':
    case 'task-limit':
    case 'over-budget':
      return limits;
    case 'loop':
    case 'stalled':
      return { label: 'Give a hint', run: focusComposer };
    case 'context':
      return { label: 'Start a new chat', run: () => newChat() };
    case 'hook':
      return { label: 'See the hooks', run: () => go({ screen: 'harness' }) };
    case 'folder':
      return { label: 'Grant the folder', run: () => askForGrant(chat.grant?.folder) };
    case 'stopped':
    case 'interrupted':
    case 'failed':
      return undefined;
  }
}

export function PauseCard({ chat, pause }: { chat: ChatView; pause: Pause }): ReactNode {
  const modelless = useServing()?.choice === null && pause.reason === 'model';
  const fix = modelless ? { label: 'Choose a model', run: () => go({ screen: 'models' }) } : likelyFix(pause, chat);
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
      <Button variant="ghost" onClick={() => ask('task/drop')}>
        End task
      </Button>
    </>
  );
  return (
    <section className="pause" aria-label="Paused">
      <Callout tone={calm ? 'neutral' : 'warn'} icon={CirclePause} actions={actions}>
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
