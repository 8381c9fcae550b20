import type { WireRequest } from '../../src/protocol/model.ts';
import { call, say } from './script.ts';

export const TALLY_FILES = { 'a.txt': 'one\n', 'old.txt': 'moved\n' };
export const LONG_TEXT = 'a line of a long file\n'.repeat(2_000);

const REPLIES = [
  call('read_file', { path: 'a.txt' }),
  call('plan', { steps: ['Change the files', 'Count'] }),
  call('edit_file', { path: 'a.txt', old_string: 'one', new_string: 'one two' }),
  call('write_file', { path: 'long.txt', content: LONG_TEXT }),
  call('move_file', { path: 'old.txt', to: 'new.txt' }),
  say('Changed.'),
  call('run_command', { command: 'echo x >> tally' }),
  say('Counted.'),
  say('All done.'),
];

/** A planned task with every kind of effect. Each reply follows from the history, so it survives any restart. */
export function tallyTask({ messages, tools }: WireRequest) {
  return tools?.some((tool) => tool.function.name === 'plan')
    ? REPLIES[messages.filter(({ role }) => role === 'assistant').length]
    : say('No findings.');
}
