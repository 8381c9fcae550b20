import type { ToolTraits } from '../../protocol/tools.ts';

/** Release 1 knew its tools by name. These are the traits that show its chats; a chat that goes on gets the rest. */
export const TRAITS = new Map<string, ToolTraits>([
  ['read_file', { intent: 'read', verbs: ['Read', 'Read'], subject: ['path'] }],
  ['list_files', { intent: 'read', verbs: ['List', 'Listed'], subject: ['path'], paths: ['path'] }],
  ['search', { intent: 'read', verbs: ['Search for', 'Searched for'], subject: ['pattern'] }],
  ['edit_file', { intent: 'change', verbs: ['Edit', 'Edited'], subject: ['path'] }],
  ['write_file', { intent: 'change', verbs: ['Write', 'Wrote'], subject: ['path'] }],
  ['move_file', { intent: 'change', verbs: ['Move', 'Moved'], subject: ['path', 'to'] }],
  ['delete_file', { intent: 'change', verbs: ['Delete', 'Deleted'], subject: ['path'] }],
  ['run_command', { intent: 'command', verbs: ['Run', 'Ran'], subject: ['command'] }],
  ['git_inspect', { intent: 'read', verbs: ['Look at git', 'Looked at git'], subject: ['what'] }],
  ['git_commit', { intent: 'commit', verbs: ['Commit', 'Committed'], subject: ['message'] }],
  ['plan', { intent: 'plan', verbs: ['Plan', 'Planned'], subject: [] }],
  ['remember', { intent: 'remember', verbs: ['Remember', 'Remembered'], subject: ['fact'] }],
]);
