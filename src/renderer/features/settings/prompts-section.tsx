import { type ReactNode, useState } from 'react';
import { useRequest } from '../../connection/index.ts';
import { Badge, Button, Disclosure, ErrorNote, Section, TextArea } from '../../kit/index.ts';
import { changeSettings, useSettings } from './store.ts';

export function PromptsSection(): ReactNode {
  const { data: builtIn, error } = useRequest('prompt/list', {});
  const { prompts } = useSettings();
  return (
    <Section
      title="Prompts"
      description="What Junior itself says to the model. New wording applies to new chats; keep any {placeholders}."
    >
      <ErrorNote error={error} />
      {builtIn && (
        <div className="settings-card framed-large">
          {Object.entries(builtIn).map(([name, original]) => {
            const text = prompts[name] ?? original;
            const summary = (
              <>
                <code className="rigid plain-text">{name}</code>
                {text !== original && <Badge tone="accent">reworded</Badge>}
                <span className="truncate small">{text}</span>
              </>
            );
            return (
              <div key={name} className="setting">
                <Disclosure summary={summary}>
                  <PromptEditor key={text} name={name} text={text} original={original} />
                </Disclosure>
              </div>
            );
          })}
        </div>
      )}
    </Section>
  );
}

function PromptEditor({ name, text, original }: { name: string; text: string; original: string }): ReactNode {
  const [typed, setTyped] = useState(text);
  const save = (wording: string): void =>
    changeSettings(({ prompts: { [name]: _, ...others } }) => ({
      prompts: wording === original ? others : { ...others, [name]: wording },
    }));
  return (
    <div className="stack">
      <TextArea className="mono" aria-label={`Wording of ${name}`} value={typed} onChange={setTyped} />
      <div className="row">
        <Button variant="primary" disabled={typed === text || typed.trim() === ''} onClick={() => save(typed)}>
          Save
        </Button>
        <Button variant="ghost" disabled={text === original} onClick={() => save(original)}>
          Restore the original
        </Button>
      </div>
    </div>
  );
}
