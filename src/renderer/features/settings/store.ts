import { useEffect } from 'react';
import { create } from 'zustand';
import { Settings } from '../../../protocol/settings.ts';
import { call, useRequest } from '../../connection/index.ts';
import { attempt } from '../../kit/index.ts';

/** The engine's settings; the defaults until they arrive. */
export const useSettings = create<Settings>(() => Settings.parse({}));

useSettings.subscribe(({ theme }) => {
  document.documentElement.dataset.theme = theme;
});

let saving = Promise.resolve();
let unsaved = 0;

/** Shows a change at once, and saves it over the engine's latest settings, one change at a time, so that none is lost. */
export function changeSettings(change: (settings: Settings) => Partial<Settings>): void {
  const before = useSettings.getState();
  useSettings.setState(change(before));
  unsaved++;
  saving = saving.then(async () => {
    const saved = await attempt(
      call('settings/get', {}).then((stored) => call('settings/set', { ...stored, ...change(stored) })),
    );
    if (--unsaved === 0) useSettings.setState(saved ?? before);
  });
}

/** Keeps `useSettings` current. Returns whether the settings have arrived. */
export function useSettingsSync(): boolean {
  const { data, error } = useRequest('settings/get', {});
  useEffect(() => {
    if (data && unsaved === 0) useSettings.setState(data);
  }, [data]);
  return data !== undefined || error !== undefined;
}

export const SETTINGS_PAGES = [
  { value: 'general', label: 'General' },
  { value: 'folders', label: 'Folders' },
  { value: 'rules', label: 'Rules' },
  { value: 'memory', label: 'Memory' },
  { value: 'limits', label: 'Limits' },
  { value: 'prompts', label: 'Prompts' },
  { value: 'servers', label: 'MCP servers' },
  { value: 'traces', label: 'Traces' },
] as const;

export type SettingsPage = (typeof SETTINGS_PAGES)[number]['value'];
