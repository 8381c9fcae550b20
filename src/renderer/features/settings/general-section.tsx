import { type ReactNode, useState } from 'react';
import { Effort } from '../../../protocol/model.ts';
import { Settings } from '../../../protocol/settings.ts';
import { desktop } from '../../connection/index.ts';
import { Badge, Button, Choices, Section, Select, Switch } from '../../kit/index.ts';
import { NumberSetting, Setting, TypedSetting } from './setting.tsx';
import { changeSettings, useSettings } from './store.ts';

const MODES = [
  { value: 'plan', label: 'The plan only', hint: 'Junior runs every step of an approved plan.' },
  { value: 'steps', label: 'Plan and every step', hint: 'You see each step’s diff before the next begins.' },
  { value: 'writes', label: 'Also every write', hint: 'You approve each edit before it lands.' },
] as const;

const SWITCHES = [
  { name: 'planning', label: 'Plan first', hint: 'New chats propose a plan before they change anything.' },
  {
    name: 'review',
    label: 'Independent review',
    hint: 'A fresh context checks a planned task’s diff before the final answer.',
  },
] as const;

function named<Value extends string>(value: Value): { value: Value; label: string } {
  return { value, label: value.charAt(0).toUpperCase() + value.slice(1) };
}

export function GeneralSection(): ReactNode {
  const settings = useSettings();
  const set = (change: Partial<Settings>): undefined => void changeSettings(() => change);
  return (
    <>
      <Section
        title="Approvals"
        description="When a new task stops for you. Deleting a file asks in every mode, unless you set a rule."
      >
        <Choices
          label="Approval mode"
          value={settings.approvals}
          options={MODES}
          onChange={(approvals) => set({ approvals })}
        />
      </Section>
      <Section title="Tasks">
        <div className="settings-card framed-large">
          {SWITCHES.map(({ name, label, hint }) => (
            <Setting key={name} label={label} hint={hint}>
              <Switch hideLabel label={label} checked={settings[name]} onChange={(on) => set({ [name]: on })} />
            </Setting>
          ))}
          <Setting label="Thinking effort" hint="For new chats, where the model supports it.">
            <Select
              label="Thinking effort"
              value={settings.effort}
              options={Effort.options.map(named)}
              onChange={(effort) => set({ effort })}
            />
          </Setting>
          <NumberSetting
            label="Rewind storage, in MB"
            hint="The room for earlier versions of files. Junior says when it cannot keep one."
            value={settings.journalQuotaMb}
            schema={Settings.shape.journalQuotaMb}
            onSave={(journalQuotaMb) => set({ journalQuotaMb })}
          />
        </div>
      </Section>
      <Section title="Window">
        <div className="settings-card framed-large">
          <Setting label="Theme" hint="Light, dark, or the same as the system.">
            <Select
              label="Theme"
              value={settings.theme}
              options={Settings.shape.theme.unwrap().options.map(named)}
              onChange={(theme) => set({ theme })}
            />
          </Setting>
          <TypedSetting
            label="Editor"
            hint="The command that opens a file at a line, such as code or zed."
            placeholder="Whichever is running"
            value={settings.editor}
            onSave={(editor) => set({ editor: editor.trim() })}
          />
          {!desktop && 'Notification' in window && <BrowserNotifications />}
        </div>
      </Section>
    </>
  );
}

function BrowserNotifications(): ReactNode {
  const [permission, setPermission] = useState(Notification.permission);
  return (
    <Setting label="Notifications" hint="Tells you when a task needs you while you are in another window.">
      {permission === 'default' && (
        <Button onClick={() => Notification.requestPermission().then(setPermission)}>Turn on</Button>
      )}
      {permission === 'granted' && <Badge tone="good">on</Badge>}
      {permission === 'denied' && <Badge>blocked by the browser</Badge>}
    </Setting>
  );
}
