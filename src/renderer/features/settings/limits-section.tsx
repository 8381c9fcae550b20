import type { ReactNode } from 'react';
import { Limits } from '../../../protocol/settings.ts';
import { Button, Section } from '../../kit/index.ts';
import { removeWithUndo } from '../../state/undo.tsx';
import { NumberSetting } from './setting.tsx';
import { changeSettings, saveSettings, useSettings } from './store.ts';

const WORDS: Record<keyof Limits, [label: string, hint: string]> = {
  callsPerStep: ['Model calls per step', 'A step that needs more pauses.'],
  callsPerTask: ['Model calls per task', 'A task that needs more pauses.'],
  tokenBudget: ['Tokens per task', 'Prompt and output, summed over every model call.'],
  outputTokens: ['Tokens per reply', 'The longest reply that the model may write.'],
  thinkingTokens: ['Thinking tokens per reply', 'Longer thinking is ended, and the model has to act.'],
  prefillSeconds: ['Seconds to the first token', 'Covers loading the model, queueing and reading the prompt.'],
  idleSeconds: ['Seconds of silence in a reply', 'After this, the server counts as dead.'],
  toolSeconds: ['Seconds per tool call', 'The model is told when a tool runs out of time.'],
  callsPerServer: ['Calls at once per MCP server', 'Further calls wait their turn.'],
  reworkRounds: ['Rework rounds per step', 'How often failing checks send the model back.'],
  attempts: ['Attempts per step', 'At a step that still fails, counting the first. 1 turns them off.'],
  checkLines: ['Lines of check output', 'How much of a failing check the model reads.'],
};

const DEFAULTS = Limits.parse({});

function resetLimits(limits: Limits, changed: (keyof Limits)[]): Promise<void> {
  const set = (from: Limits) => (): Promise<void> =>
    saveSettings((settings) => ({
      limits: { ...settings.limits, ...Object.fromEntries(changed.map((name) => [name, from[name]])) },
    }));
  const lines = changed.map((name) => (
    <li key={name}>
      {WORDS[name][0]}: from {limits[name].toLocaleString('en')} to {DEFAULTS[name].toLocaleString('en')}
    </li>
  ));
  return removeWithUndo({
    title: 'Reset these limits?',
    body: <ul className="plain-list">{lines}</ul>,
    action: 'Reset',
    run: set(DEFAULTS),
    done: 'The limits were reset.',
    undo: set(limits),
  });
}

export function LimitsSection(): ReactNode {
  const { limits } = useSettings();
  const changed = Limits.keyof().options.filter((name) => limits[name] !== DEFAULTS[name]);
  const reset = (
    <Button disabled={changed.length === 0} onClick={() => resetLimits(limits, changed)}>
      Reset all
    </Button>
  );
  return (
    <Section
      title="Limits"
      description="A task that reaches a limit pauses, keeps its work, and can be resumed."
      actions={reset}
    >
      <div className="settings-card framed-large">
        {Limits.keyof().options.map((name) => (
          <NumberSetting
            key={name}
            label={WORDS[name][0]}
            hint={WORDS[name][1]}
            value={limits[name]}
            schema={Limits.shape[name]}
            onSave={(value) => changeSettings((settings) => ({ limits: { ...settings.limits, [name]: value } }))}
          />
        ))}
      </div>
    </Section>
  );
}
