import './dock.css';
import type { ReactNode } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { ChatEvent } from '../../../protocol/events.ts';
import { Badge, Button, DiffStat, plural } from '../../kit/index.ts';
import { showPanel } from '../../shell/navigation.ts';
import { FileLink } from '../markdown/file-link.tsx';
import { CallCard } from './call-card.tsx';
import { PauseCard } from './pause-card.tsx';
import { PlanCard } from './plan-card.tsx';
import { Question } from './question.tsx';
import { SensorsCard } from './sensors-card.tsx';

/** Whatever the task waits for, above the composer. */
export function Dock({ chat, events }: { chat: ChatView; events: ChatEvent[] }): ReactNode {
  if (!chat.waiting) return chat.pause && <PauseCard chat={chat} pause={chat.pause} />;
  const { id, approval } = chat.waiting;
  switch (approval.kind) {
    case 'plan':
      return <PlanCard key={id} chat={chat} id={id} plan={approval} />;
    case 'call':
      return <CallCard key={id} chat={chat} approval={approval} />;
    case 'step': {
      const step = chat.steps[approval.index];
      const start = events.findLast(({ type }) => type === 'step.started')?.id;
      return (
        <Question
          key={id}
          chat={chat}
          title={`Step ${approval.index + 1} is ready`}
          aside={
            <>
              {approval.failing && <Badge tone="bad">checks fail</Badge>}
              <Button small variant="ghost" onClick={() => showPanel('changes', start)}>
                Review changes {step && <DiffStat added={step.added} removed={step.removed} />}
              </Button>
            </>
          }
          primary={{ label: 'Continue' }}
          revisable
          actions={(answer) => (
            <Button
              variant="ghost"
              title="Undo this step and end the task"
              onClick={() => answer({ verdict: 'reject' })}
            >
              Undo step
            </Button>
          )}
        />
      );
    }
    case 'sensors':
      return <SensorsCard key={id} chat={chat} sensors={approval.sensors} />;
    case 'findings': {
      const lines = approval.findings.map(({ path, line, text }) => `${path}:${line}: ${text}`);
      return (
        <Question
          key={id}
          chat={chat}
          title={`The reviewer found ${plural(lines.length, 'problem')}`}
          primary={{
            label: 'Fix them',
            decision: { verdict: 'revise', feedback: `Fix these findings:\n${lines.join('\n')}` },
          }}
          revisable
          actions={(answer) => (
            <Button variant="ghost" onClick={() => answer({ verdict: 'reject' })}>
              Dismiss
            </Button>
          )}
        >
          {approval.findings.map(({ path, line, text }, index) => (
            <p key={lines[index]}>
              <FileLink path={path} line={line} /> {text}
            </p>
          ))}
        </Question>
      );
    }
  }
}
