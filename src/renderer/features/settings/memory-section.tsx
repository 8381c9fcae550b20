import { Brain, Trash2 } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Memory } from '../../../protocol/chats.ts';
import { call, useAction, useRequest } from '../../connection/index.ts';
import {
  attempt,
  Button,
  Empty,
  ErrorNote,
  Form,
  IconButton,
  Input,
  Section,
  submitOnEnter,
  TextArea,
} from '../../kit/index.ts';
import { ScopeSelect, scopeName } from './setting.tsx';

const FACT_LENGTH = 1_000;

export function MemorySection(): ReactNode {
  const { data: memories, error } = useRequest('memory/list', {});
  const adding = useAction();
  const [fact, setFact] = useState('');
  const [folder, setFolder] = useState('');
  const add = (): Promise<boolean> =>
    adding.run(() =>
      call('memory/set', { id: crypto.randomUUID(), fact, folder: folder || null }).then(() => setFact('')),
    );
  return (
    <Section title="Memory" description="Facts that every new chat starts with.">
      <Form className="settings-add row" onSubmit={add}>
        <Input
          aria-label="New fact"
          placeholder="Use pnpm, never npm"
          maxLength={FACT_LENGTH}
          value={fact}
          onChange={setFact}
        />
        <ScopeSelect folder={folder} onChange={setFolder} />
        <Button type="submit" disabled={fact.trim() === ''}>
          Add fact
        </Button>
      </Form>
      <ErrorNote error={adding.error ?? error} />
      {memories?.length === 0 && (
        <Empty icon={Brain} title="Nothing remembered yet">
          Add a fact above, or tell Junior to remember something.
        </Empty>
      )}
      {memories && memories.length > 0 && (
        <div className="settings-card framed-large">
          {memories.map((memory) => (
            <Fact key={memory.id} memory={memory} />
          ))}
        </div>
      )}
    </Section>
  );
}

function Fact({ memory }: { memory: Memory }): ReactNode {
  const [fact, setFact] = useState(memory.fact);
  function save(): void {
    if (fact.trim() === '') setFact(memory.fact);
    else if (fact !== memory.fact) void attempt(call('memory/set', { ...memory, fact }));
  }
  return (
    <Form className="setting fact row" onSubmit={save}>
      <TextArea
        aria-label="Fact"
        maxLength={FACT_LENGTH}
        value={fact}
        onChange={setFact}
        onBlur={save}
        onKeyDown={submitOnEnter}
      />
      <span className="rigid small muted" title={memory.folder ?? undefined}>
        {scopeName(memory.folder)}
      </span>
      <IconButton
        small
        icon={Trash2}
        label="Forget this fact"
        onClick={() => attempt(call('memory/delete', { id: memory.id }))}
      />
    </Form>
  );
}
