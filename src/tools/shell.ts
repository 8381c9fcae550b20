import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import { Problem } from '../protocol/problem.ts';
import type { Blobs } from '../protocol/storage.ts';
import type { ToolResult } from '../protocol/tools.ts';
import type { Shell, ShellRan } from '../system/processes/shell.ts';
import { capOutput, defineTool } from './server.ts';

const LONGEST_COMMAND_BYTES = 100_000;
const LONGEST_SECONDS = 3_600;

type ShellSite = { shell: Shell; blobs: Blobs };

function present({ shell, blobs }: ShellSite, output: string, notes: string[], limit: number): ToolResult {
  const text = readable(output);
  const room = Math.max(0, limit - notes.join('\n').length - 1);
  const rest = text.length > room ? `Search the whole output with run_command, in ${shell.keep(text)}` : '';
  const capped = capOutput(text, room, rest, blobs);
  return { ...capped, text: [capped.text, ...notes].filter(Boolean).join('\n') || '(no output)' };
}

function finished(site: ShellSite, command: string, ran: ShellRan, seconds: number, limit: number): ToolResult {
  return {
    ...present(site, ran.output, notesOn(command, ran, seconds), limit),
    ...(ran.exitCode !== 0 && { failed: true }),
    ...(ran.exitCode !== null && { exitCode: ran.exitCode }),
    ...(ran.blocked.length > 0 && { blocked: ran.blocked }),
  };
}

export const runCommand = defineTool({
  name: 'run_command',
  description: `Run a ${process.platform === 'win32' ? 'cmd.exe' : 'bash'} command in the project folder. timeout is in seconds; background keeps a server up.`,
  traits: { kind: 'command', verbs: ['Run', 'Ran'], subject: ['command'] },
  args: z.object({
    command: z.string().trim().min(1),
    timeout: z.number().positive().optional(),
    background: z.boolean().optional(),
  }),
  async prepare({ command, timeout, background }, context, site: ShellSite) {
    const { shell } = site;
    if (command.includes('\0')) throw new Problem('A command cannot hold a NUL character.');
    if (Buffer.byteLength(command) > LONGEST_COMMAND_BYTES) {
      throw new Problem(`A command can be ${LONGEST_COMMAND_BYTES} bytes at most. Write a script and run that.`);
    }
    const sandboxed = !context.unsandboxed && (await shell.sandbox()).available;
    const seconds = timeout ? Math.min(timeout, Math.max(LONGEST_SECONDS, context.seconds)) : context.seconds;
    return {
      intent: { kind: 'command', command, sandboxed },
      async apply({ signal, report }) {
        const options = { signal, onOutput: report, hosts: context.hosts, unsandboxed: !sandboxed, merged: true };
        // The command has a limit of its own. The pulse keeps the client from taking its silence for a hang.
        const pulse = setInterval(() => report(''), Math.min(context.seconds * 250, 5_000));
        try {
          const started = background
            ? await shell.startJob(command, options)
            : { ended: await shell.run(command, { ...options, seconds }) };
          if ('ended' in started) return finished(site, command, started.ended, seconds, context.outputChars);
          const { job, output, logFile } = started;
          const ports = job.ports.map((port) => ` It listens on localhost:${port}.`).join('');
          const note = `[Running in the background until the task ends.${ports} Its log is ${logFile}]`;
          return { ...present(site, output, [note], context.outputChars), job: job.id };
        } finally {
          clearInterval(pulse);
        }
      },
    };
  },
});

const WANTED_PERSON =
  /problem with the editor|terminal prompts disabled|not a (tty|terminal)|terminal is required|\/dev\/tty|EOF when reading/i;
const REFUSED_WRITE = /read-only file system|operation not permitted|resource busy/i;
const HOSTS_NAMED = 5;

/** Output as a terminal would leave it: no colour codes, and only the last state of each progress bar. */
function readable(output: string): string {
  const lines = stripVTControlCharacters(output).split('\n');
  return lines
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n')
    .replaceAll('\0', '')
    .trimEnd();
}

function notesOn(command: string, ran: ShellRan, seconds: number): string[] {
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
