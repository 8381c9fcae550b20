import type { Call } from '../../../protocol/tools.ts';
import { plural } from '../../kit/format.ts';
import type { Thought, Tool } from './rows.ts';

/** For each of Junior's own tools: what it did, what it was asked to do, and the argument that says to what. */
const WORDS: Record<string, [done: string, asked: string, argument: string]> = {
  read_file: ['Read', 'Read', 'path'],
  list_files: ['Listed', 'List', 'path'],
  search: ['Searched for', 'Search for', 'pattern'],
  edit_file: ['Edited', 'Edit', 'path'],
  write_file: ['Wrote', 'Write', 'path'],
  move_file: ['Moved', 'Move', 'path'],
  delete_file: ['Deleted', 'Delete', 'path'],
  run_command: ['Ran', 'Run', 'command'],
  git_inspect: ['Looked at git', 'Look at git', 'what'],
  git_commit: ['Committed', 'Commit', 'message'],
  remember: ['Remembered', 'Remember', 'fact'],
};

export function describeCall({ name, args }: Call, done: boolean): { verb: string; subject: string } {
  const words = Object.hasOwn(WORDS, name) ? WORDS[name] : undefined;
  if (!words) return { verb: done ? 'Called' : 'Call', subject: name };
  const [past, present, argument] = words;
  const subject = String(args[argument] ?? args.glob ?? (name === 'list_files' ? 'the folder' : ''));
  return { verb: done ? past : present, subject: name === 'move_file' ? `${subject} → ${args.to}` : subject };
}

/** "Thought, read 3 files, searched twice". */
export function summariseLooks(items: (Tool | Thought)[]): string {
  const calls = items.flatMap((item) => ('call' in item ? item.call : []));
  const named = (name: string): Call[] => calls.filter((call) => call.name === name);
  const files = [...new Set(named('read_file').map(({ args }) => String(args.path)))];
  const searches = named('search').length;
  const parts = [
    calls.length < items.length && 'thought',
    files.length > 0 && `read ${files.length === 1 ? files[0] : plural(files.length, 'file')}`,
    named('list_files').length > 0 && 'listed files',
    searches > 0 && (searches === 1 ? 'searched' : `searched ${searches} times`),
    named('git_inspect').length > 0 && 'looked at git',
  ];
  const summary = parts.filter(Boolean).join(', ') || plural(calls.length, 'lookup');
  return summary.charAt(0).toUpperCase() + summary.slice(1);
}
