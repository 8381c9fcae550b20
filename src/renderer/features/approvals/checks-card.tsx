import { type ReactNode, useState } from 'react';
import type { ChatView } from '../../../protocol/chats.ts';
import type { Sensor } from '../../../protocol/checks.ts';
import { LEVEL_NAMES } from '../../../protocol/harness.ts';
import { Button } from '../../kit/index.ts';
import { Question } from './question.tsx';

export function ChecksCard({ chat, sensors }: { chat: ChatView; sensors: Sensor[] }): ReactNode {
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
      actions={(answer) => (
        <Button variant="ghost" onClick={() => answer({ verdict: 'reject' })}>
          No, thanks
        </Button>
      )}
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
