/** A server's settings as the fields of a form, and back. */
import { Launch, type ServerView, secretsOf, splitCommand, targetOf } from '../../../protocol/outside-servers.ts';
import { Problem } from '../../../protocol/problem.ts';

export type ServerForm = { name: string; target: string; secrets: string };

export function isAddress(target: string): boolean {
  return /^\s*\w+:\/\//.test(target);
}

export function formOf(server: ServerView | undefined): ServerForm {
  if (!server) return { name: '', target: '', secrets: '' };
  const { name, launch } = server;
  const joint = launch.transport === 'http' ? ': ' : '=';
  const lines = Object.keys(secretsOf(launch)).map((key) => key + joint);
  return { name, target: targetOf(launch), secrets: lines.join('\n') };
}

export function launchOf({ target, secrets }: ServerForm, earlier: Launch | undefined): Launch {
  const lines = secrets.split('\n').map((line) => line.trim());
  const pairs = lines.flatMap((line, index) => {
    if (line === '') return [];
    const [, name, value = ''] = /^(?:export )?([\w.-]+) *[=:] *(.*)$/.exec(line) ?? [];
    if (!name) throw new Problem(`Line ${index + 1} needs a name, then = or :, then the value.`);
    return [[name, value.replace(/^(["'])(.*)\1$/, '$2')]];
  });
  const values = Object.fromEntries(pairs);
  const [command = '', ...args] = splitCommand(target);
  const cwd = earlier?.transport === 'stdio' ? earlier.cwd : undefined;
  const parsed = Launch.safeParse(
    isAddress(target) || (earlier?.transport === 'http' && earlier.url === target)
      ? { transport: 'http', url: target, headers: values }
      : { transport: 'stdio', command, args, cwd, env: values },
  );
  if (!parsed.success) throw new Problem(parsed.error.issues.map((issue) => issue.message).join(' '));
  return parsed.data;
}
