/** The shell lines in a command's text. They run only once trusted, and only in the sandbox, where they change nothing. */
import { hash } from 'node:crypto';
import { quote } from 'shell-quote';
import { z } from 'zod';
import { judge } from '../agent/policy/judge.ts';
import type { Engine } from '../engine/engine.ts';
import { storedForms } from '../engine/rule-forms.ts';
import { lookingAllowancesIn } from '../engine/rules.ts';
import type { GrantedPlace } from '../engine/run.ts';
import type { Services } from '../engine/services.ts';
import type { ShellLines } from '../protocol/commands.ts';
import { Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';
import { loadShellParser, readLoadedShellLine } from '../system/shell-line.ts';
import { PLAIN_CONTEXT } from '../tools/server.ts';
import { runCommand } from '../tools/shell.ts';
import { secretsOf } from '../workspace/secrets/project.ts';
import type { CommandFile } from './files.ts';
import { type Part, shellLinesIn, variableOf } from './template.ts';

const OUTPUT_BYTES = 16_000;

const trustIn = (store: Store): ReturnType<typeof store.records<z.ZodBoolean>> =>
  store.records('command-trust', z.boolean());

/** Undefined for a command that has none. Trust holds in one folder. */
export function shellLinesOf(command: CommandFile, folder: string | null): ShellLines | undefined {
  const { name, source } = command;
  const lines = shellLinesIn(command);
  if (lines.length === 0) return undefined;
  return { name, source, lines, digest: hash('sha256', JSON.stringify([folder, source, lines]), 'base64url') };
}

export const isTrusted = (store: Store, { digest }: ShellLines): boolean => trustIn(store).get(digest) === true;

export function trustLines(store: Store, digest: string, trusted = true): void {
  if (trusted) trustIn(store).put(digest, true);
  else trustIn(store).delete(digest);
}

/** The parts as one text, with what each shell line prints in its place. */
export async function textOf({ runner, services }: Engine, chat: string, parts: Part[]): Promise<string> {
  async function fill(place: GrantedPlace | undefined, signal: AbortSignal): Promise<string> {
    let text = '';
    for (const part of parts) text += 'text' in part ? part.text : await outputOf(services, place, part, signal);
    return text;
  }
  const open = runner.placeOf(chat);
  if (open || parts.every((part) => 'text' in part)) return fill(open, new AbortController().signal);
  return runner.exclusively(chat, ({ place, signal }) => fill(place, signal));
}

async function outputOf(
  services: Services,
  place: GrantedPlace | undefined,
  { shell, written, values }: Extract<Part, { shell: string }>,
  signal: AbortSignal,
): Promise<string> {
  const refusal = (why: string): Problem => new Problem(`The command was not sent: its line “${written}” ${why}`);
  if (!place) throw refusal('needs a folder to run in.');
  const { grant } = place;
  const { rules, limits } = services.settings();
  const command = [...values.map((value, at) => `${variableOf(at)}=${quote([value])}`), shell].join('\n');
  const context = {
    ...PLAIN_CONTEXT,
    ...lookingAllowancesIn(services, grant.folder),
    seconds: limits.toolSeconds,
    outputBytes: OUTPUT_BYTES,
    discard: true,
  };
  const { intent, apply } = await runCommand.prepare({ command }, context, { ...place, ask: async () => false });
  if (intent.kind !== 'command' || !intent.sandboxed || intent.outside)
    throw refusal(`would have to run outside the sandbox. ${(await place.shell.sandbox()).why ?? ''}`.trim());
  await loadShellParser();
  const call = { id: '', name: runCommand.name, args: { command } };
  const permissions = { grant, approvals: 'plan', planned: false, rules: rules.flatMap(storedForms) } as const;
  if (judge(call, intent, permissions, readLoadedShellLine).verdict === 'deny')
    throw refusal('is forbidden by your rules.');
  const { text } = await apply({ signal, report() {} });
  if (signal.aborted) throw refusal('was stopped.');
  return secretsOf(grant.folder).masks().mask(text);
}
