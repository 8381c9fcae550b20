import type { ToolTraits } from '../../protocol/tools.ts';

const path = { subject: ['path'], paths: ['path'] };

/** Release 1 knew its tools by name, so its chats hold no traits. */
export const TRAITS = new Map<string, ToolTraits>([
  ['read_file', { kind: 'read', verbs: ['Read', 'Read'], ...path, aliases: ['read', 'view_file', 'open_file'] }],
  ['list_files', { kind: 'read', verbs: ['List', 'Listed'], ...path, aliases: ['ls', 'list_dir', 'list_directory'] }],
  [
    'search',
    {
      kind: 'read',
      verbs: ['Search for', 'Searched for'],
      ...path,
      subject: ['pattern'],
      aliases: ['grep', 'search_files'],
    },
  ],
  ['edit_file', { kind: 'change', verbs: ['Edit', 'Edited'], ...path, needs: 'look' }],
  ['write_file', { kind: 'change', verbs: ['Write', 'Wrote'], ...path }],
  ['move_file', { kind: 'change', verbs: ['Move', 'Moved'], subject: ['path', 'to'], paths: ['path', 'to'] }],
  ['delete_file', { kind: 'change', verbs: ['Delete', 'Deleted'], ...path }],
  ['run_command', { kind: 'command', verbs: ['Run', 'Ran'], subject: ['command'] }],
  ['git_inspect', { kind: 'read', verbs: ['Look at git', 'Looked at git'], subject: ['what'], needs: 'repository' }],
  ['git_commit', { kind: 'commit', verbs: ['Commit', 'Committed'], subject: ['message'], paths: ['paths'] }],
  ['plan', { kind: 'plan', verbs: ['Plan', 'Planned'], subject: [] }],
  ['remember', { kind: 'remember', verbs: ['Remember', 'Remembered'], subject: ['fact'] }],
]);
