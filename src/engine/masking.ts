/**
 * Masks the values of the project's secret files in each event before it is stored. The model reads only what the log
 * holds, so this one place serves both, and a replay needs no secret.
 */

import type { State } from '../agent/state.ts';
import type { CheckRun } from '../protocol/checks.ts';
import type { EventBody } from '../protocol/events.ts';
import { MASK, type Masks, type ProjectBlobs } from '../protocol/masks.ts';
import type { Blobs } from '../protocol/storage.ts';
import { readsSecretFile } from '../tools/files/masked.ts';
import type { Hub } from '../tools/hub/hub.ts';
import { secretsOf } from '../workspace/secrets/project.ts';

/** The fields that hold what a program printed or a file says. Paths, hashes and the like must stay as they are. */
const OUTPUT = new Set([
  'text',
  'summary',
  'output',
  'message',
  'detail',
  'why',
  'added',
  'system',
  'hindrances',
  'first',
  'recalled',
  'terminal',
]);
/** What the model or a person wrote, and what is about to run. */
const VERBATIM = new Set(['call', 'intent', 'decision', 'reply', 'kept', 'difference', 'report', 'tools', 'prompts']);

/** Looking for secret files costs a walk of the folder, which is too much for each piece of live output. */
const LOOK_AGAIN_MS = 1_000;

export function withMasks(state: State, event: EventBody): EventBody {
  const { grant, task, owner } = state;
  if (!grant || isGivenByPerson(state, event, grant.folder)) return event;
  let masks: Masks | undefined;
  const mask = (text: string): string => {
    masks ??= secretsOf(grant.folder).masks();
    return masks.mask(text);
  };
  if (event.type === 'task.started' && !owner)
    return { ...event, attachments: event.attachments.map((one) => ({ ...one, text: mask(one.text) })) };
  const typed = event.type === 'task.briefed' && (event.cut ?? task?.request.text);
  if (typed && mask(typed) !== typed) return { ...event, text: event.text.split(typed).map(mask).join(typed) };
  return maskOutput(event, mask, false);
}

/** The user's own words, a summary of what the model knows already, and a read of a secret file, which a person approved. */
function isGivenByPerson({ task }: State, event: EventBody, folder: string): boolean {
  if (['message.queued', 'request.edited', 'context.compacted'].includes(event.type)) return true;
  const approval = task?.running && task.decided?.approval;
  if (event.type !== 'tool.finished' || approval?.kind !== 'call') return false;
  return approval.personal && approval.call.id === event.call.id && readsSecretFile(folder, approval.intent);
}

function maskOutput<Value>(value: Value, mask: (text: string) => string, isOutput: boolean): Value {
  if (typeof value === 'string') return (isOutput ? mask(value) : value) as Value;
  if (Array.isArray(value)) return value.map((item) => maskOutput(item, mask, isOutput)) as Value;
  if (value === null || typeof value !== 'object') return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      key,
      VERBATIM.has(key) ? item : maskOutput(item, mask, OUTPUT.has(key)),
    ]),
  ) as Value;
}

/** For a check that runs outside any chat. */
export function maskedRun(folder: string, run: CheckRun): CheckRun {
  return maskOutput(run, secretsOf(folder).masks().mask, false);
}

/** Masks output that is still arriving, and so may end in the middle of a value. */
export function liveMask(folder: string): (output: string) => string {
  let known: { masks: Masks; at: number } | undefined;
  return (output) => {
    if (!known || Date.now() - known.at > LOOK_AGAIN_MS) known = { masks: secretsOf(folder).masks(), at: Date.now() };
    // An ellipsis marks a cut, and so makes the start of a value count.
    return known.masks.mask(`${output}…`).replace(/…$/, '');
  };
}

export function projectBlobs(blobs: Blobs, folder: string): ProjectBlobs {
  return { ...blobs, mask: (output) => secretsOf(folder).masks().mask(output) };
}

/** Only the file tools put a value back. A command or an outside tool would write the mask over it. */
export function refusingMasks(hub: Hub, folder: string): Hub {
  return {
    ...hub,
    async prepare(call, context, signal) {
      const prepared = await hub.prepare(call, context, signal);
      if (!('intent' in prepared) || !['command', 'outside'].includes(prepared.intent.kind)) return prepared;
      const [used] = [...JSON.stringify(call.args).matchAll(MASK)].filter(([, label = '']) =>
        secretsOf(folder)
          .masks()
          .valueOf(label.replace(/:\d+-\d+$/, '')),
      );
      if (!used) return prepared;
      const text = `Not run: ${used[0]} only stands for a secret. Have the program load it from its file. edit_file and write_file keep it where it is.`;
      return { result: { text, failed: true } };
    },
  };
}
