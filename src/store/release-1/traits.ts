import type { ToolTraits } from '../../protocol/tools.ts';

/** Release 1 knew its tools by name. These are the traits that show its chats; a chat that goes on gets the rest. */
export const TRAITS = new Map<string, ToolTraits>([
  ['read_file', { kind: 'read', verbs: ['Read', 'Read'], subject: ['path'] }],
  ['list_files', { kind: 'read', verbs: ['List', 'Listed'], subject: ['path'], paths: ['path'] }],
  ['search', { kind: 'read', verbs: ['Search for', 'Searched for'], subject: ['pattern'] }],
  ['edit_file', { kind: 'change', verbs: ['Edit', 'Edited'], subject: ['path'] }],
  ['write_file', { kind: 'change', verbs: ['Write', 'Wrote'], subject: ['path'] }],
  ['move_file', { kind: 'change', verbs: ['Move', 'Moved'], subject: ['path', 'to'] }],
  ['delete_file', { kind: 'change', verbs: ['Delete', 'Deleted'], subject: ['path'] }],
  ['run_command', { kind: 'command', verbs: ['Run', 'Ran'], subject: ['command'] }],
  ['git_inspect', { kind: 'read', verbs: ['Look at git', 'Looked at git'], subject: ['what'] }],
  ['git_commit', { kind: 'commit', verbs: ['Commit', 'Committed'], subject: ['message'] }],
  ['plan', { kind: 'plan', verbs: ['Plan', 'Planned'], subject: [] }],
  ['remember', { kind: 'remember', verbs: ['Remember', 'Remembered'], subject: ['fact'] }],
]);
