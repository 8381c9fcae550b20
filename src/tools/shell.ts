import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import type { Job } from '../protocol/outside-servers.ts';
import { Problem } from '../protocol/problem.ts';
import type { ToolResult } from '../protocol/tools.ts';
import type { Shell, ShellRan } from '../system/processes/shell.ts';
import { entryAt, resolveInside } from '../workspace/paths.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { routeOfLine } from './git/leaving.ts';
import { runWithGit } from './git/shell.ts';
import { lastDrawn } from './screen-text.ts';
import { capOutput, defineTool } from './server.ts';

const LONGEST_COMMAND_BYTES = 100_000;
const LONGEST_SECONDS = 3_600;
const STOPPED_BYTES = 600;

/** `ask` says whether the running command may reach a blocked host after all. */
export type ShellSite = { shell: Shell; workspace: Workspace; ask(host: string): Promise<boolean> };

function present(
  { shell, workspace: { blobs } }: ShellSite,
  output: string,
  notes: string[],
  limit: number,
): ToolResult {
  const text = asDrawn(output);
  const room = Math.max(0, limit - notes.join('\n').length - 1);
  const capped = capOutput(text, room, shell.keep, blobs);
  return { ...capped, text: [capped.text, ...notes].filter(Boolean).join('\n') || '(no output)' };
}

function finished(site: ShellSite, command: string, ran: ShellRan, seconds: number, limit: number): ToolResult {
  return {
    ...present(site, ran.output, notesOn(command, ran, seconds), limit),
    ...(ran.exitCode !== 0 && { failed: true }),
    ...(ran.exitCode !== null && { exitCode: ran.exitCode }),
    ...(ran.blocked.length > 0 && { blocked: ran.blocked }),
    ...(ran.hindrances.length > 0 && { hindrances: ran.hindrances }),
  };
}

export const runCommand = defineTool({
  name: 'run_command',
  description: `Run ${process.platform === 'win32' ? 'cmd.exe' : 'bash'} in the project. timeout is in seconds; background keeps a server up.`,
  traits: { intent: 'command', verbs: ['Run', 'Ran'], subject: ['command'], paths: ['cwd'] },
  args: z.object({
    command: z.string().trim().min(1),
    cwd: z.string().optional(),
    timeout: z.number().positive().optional(),
    timeout_ms: z.number().positive().optional(),
    background: z.boolean().optional(),
  }),
  unlisted: ['timeout_ms'],
  async prepare(
    { command, cwd = '.', timeout_ms, timeout = timeout_ms && timeout_ms / 1000, background },
    context,
    site: ShellSite,
  ) {
    const { shell, workspace } = site;
    const { hosts, folders, readable, variables, discard } = context;
    if (command.includes('\0')) throw new Problem('A command cannot hold a NUL character.');
    if (Buffer.byteLength(command) > LONGEST_COMMAND_BYTES) {
      throw new Problem(`A command can be ${LONGEST_COMMAND_BYTES} bytes at most. Write a script and run that.`);
    }
    const start = resolveInside(workspace.root, cwd);
    if (!entryAt(start.absolute)?.isDirectory()) throw new Problem(`Not run: cwd ${cwd} is not a folder.`);
    const { root } = workspace;
    const confined = !context.unsandboxed && (await shell.sandbox()).available;
    const place = { start: start.absolute, root, discard: discard && !context.unsandboxed };
    const { why: outside, permits } =
      (await routeOfLine(command, { ...place, confined: confined && !background })) ?? {};
    const sandboxed = confined && (!outside || permits !== undefined);
    const seconds = timeout ? Math.min(timeout, Math.max(LONGEST_SECONDS, context.seconds)) : context.seconds;
    return {
      intent: {
        kind: 'command',
        command,
        sandboxed,
        ...(outside && { outside }),
        ...(start.relative !== '.' && { cwd: start.relative }),
        ...(discard && { discard }),
      },
      async apply({ signal, report }) {
        let running = true;
        // A job's later connections belong to no call.
        const ask = async (host: string): Promise<boolean> => running && site.ask(host);
        const terms = { hosts, folders, readable, variables, discard: discard && sandboxed, unsandboxed: !sandboxed };
        const options = { ...terms, ask, cwd: start.absolute, signal, onOutput: report, merged: true };
        // The command has a limit of its own. The pulse keeps the client from taking its silence for a hang.
        const pulse = setInterval(() => report(''), Math.min(context.seconds * 250, 5_000));
        try {
          const started = background
            ? await shell.startJob(command, options)
            : { ended: await runWithGit({ shell, root, permits }, command, { ...options, seconds }) };
          if ('ended' in started) return finished(site, command, started.ended, seconds, context.outputBytes);
          const { job, output, logFile } = started;
          const ports = job.ports.map((port) => ` It listens on localhost:${port}.`).join('');
          const note = `[Running as job ${job.id}${job.discard ? ', until the planning or the task ends' : ''}.${ports} Its log is ${logFile}]`;
          return { ...present(site, output, [note], context.outputBytes), job: job.id };
        } finally {
          running = false;
          clearInterval(pulse);
        }
      },
    };
  },
});

export const job = defineTool({
  name: 'job',
  description: 'Read or stop a background job.',
  traits: { intent: 'job', verbs: ['Look at job', 'Looked at job'], subject: ['id'] },
  args: z.object({ id: z.string().trim(), stop: z.boolean().optional() }),
  prepare({ id, stop = false }, context, site: ShellSite) {
    const { jobs } = site.shell;
    const find = (): Job | undefined => jobs.list().find((other) => other.id === id);
    const found = find();
    if (!found) {
      const others = jobs.list().map((other) => `\n${other.id}: ${other.command}`);
      throw new Problem(
        `There is no job ${id}. ${others.length > 0 ? `The jobs are:${others.join('')}` : 'None is running.'}`,
      );
    }
    if (stop && context.discard && !found.discard) throw new Problem('Not stopped: nothing may change yet.');
    return {
      intent: { kind: 'job', job: id, stop },
      async apply() {
        if (stop && find()?.running) await jobs.stop(id);
        const { running, ports = [] } = find() ?? {};
        const state = running ? [`[Still running${ports.map((port) => `, on localhost:${port}`).join('')}]`] : [];
        return present(site, jobs.log(id), state, stop ? STOPPED_BYTES : context.outputBytes);
      },
    };
  },
});

const WANTED_PERSON =
  /problem with the editor|terminal prompts disabled|not a (tty|terminal)|terminal is required|\/dev\/tty|EOF when reading/i;
const NO_APPLY_PATCH = /apply_?patch: (command )?not found/;
const NOT_KEPT = {
  discarded: 'Any changes to files or git were discarded.',
  refused: 'It ran with the project read-only.',
};

/** Output as a terminal would leave it: no colour codes, and only the last state of each progress bar. */
function asDrawn(output: string): string {
  return lastDrawn(stripVTControlCharacters(output)).replaceAll('\0', '').trimEnd();
}

function notesOn(command: string, ran: ShellRan, seconds: number): string[] {
  const failed = ran.exitCode !== 0;
  const notes = [
    ran.timedOut && `Timed out after ${seconds} s and was stopped. Give a longer timeout, or background for a server.`,
    failed && !ran.timedOut && `Exit code ${ran.exitCode}`,
    failed &&
      WANTED_PERSON.test(ran.output) &&
      'There is no terminal or editor. Pass what it asks for as arguments, such as -m or --yes.',
    NO_APPLY_PATCH.test(ran.output) &&
      'There is no apply_patch here. Use edit_file for each change, and write_file for a new file.',
    ...ran.hindrances,
    ran.writes && NOT_KEPT[ran.writes],
    /(?<!&)&$/.test(command) && 'What a command starts with & ends with it. Set background to keep it running.',
  ];
  return notes.filter(Boolean).map((note) => `[${note}]`);
}
