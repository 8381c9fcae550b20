/** How a command's end is put to the model. */
import { stripVTControlCharacters } from 'node:util';
import type { ShellRan } from '../../system/processes/shell.ts';

const WANTED_PERSON =
  /problem with the editor|terminal prompts disabled|not a (tty|terminal)|terminal is required|\/dev\/tty|EOF when reading/i;
const REFUSED_WRITE = /read-only file system|operation not permitted|resource busy/i;
const HOSTS_NAMED = 5;

/** Output as a terminal would leave it: no colour codes, and only the last state of each progress bar. */
export function readable(output: string): string {
  const lines = stripVTControlCharacters(output).split('\n');
  return lines
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
    .replaceAll('\0', '')
    .trimEnd();
}

export function notesOn(command: string, ran: ShellRan, seconds: number): string[] {
  const failed = ran.exitCode !== 0;
  const refused = ran.sandboxed && failed && REFUSED_WRITE.test(ran.output);
  const notes = [
    ran.timedOut && `Timed out after ${seconds} s and was stopped. Give a longer timeout, or background for a server.`,
    failed && !ran.timedOut && `Exit code ${ran.exitCode}`,
    failed &&
      WANTED_PERSON.test(ran.output) &&
      'There is no terminal or editor. Pass what it asks for as arguments, such as -m or --yes.',
    refused &&
      'The sandbox lets commands write only in the project and $TMPDIR, and not to .git, secrets or tool settings. ' +
        'Commit with git_commit. For anything else, ask the user to run this command outside the sandbox.',
    ran.blocked.length > 0 &&
      `The sandbox blocked ${ran.blocked.slice(0, HOSTS_NAMED).join(', ')}. Only the user can allow it.`,
    /(?<!&)&$/.test(command) && 'What a command starts with & ends with it. Set background to keep it running.',
  ];
  return notes.filter(Boolean).map((note) => `[${note}]`);
}
