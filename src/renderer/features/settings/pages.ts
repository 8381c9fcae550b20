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
