import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import { ManagedChoice, type Runner, type ServingFailure, type VllmChoice } from '../protocol/serving.ts';
import { bytesText, downloadText } from '../protocol/serving-words.ts';
import { failureOf } from '../serving/backend.ts';
import { rowOf } from '../serving/catalogue.ts';
import type { Serving } from '../serving/serving.ts';
import { EXIT } from './exit.ts';
import { objectionsOf } from './flags.ts';
import { failureText, selfTestText, stateText } from './model-report.ts';
import { whenInterrupted } from './session.ts';
import { confirm, hasTerminal, print, printNote } from './terminal.ts';

export type StartFlags = Omit<VllmChoice, 'kind' | 'model' | 'flags'> & {
  runner?: Runner;
  yes?: boolean;
  llamaServer?: string;
};

/** With no name: the chosen model, else the recommended one. */
export async function choiceFrom(
  serving: Serving,
  words: string[],
  flags: StartFlags,
  command: Command,
): Promise<ManagedChoice> {
  const { runner, yes, llamaServer, context, ...forVllm } = flags;
  const [name, ...extra] = words[0]?.startsWith('-') ? [undefined, ...words] : words;
  const { hardware, offers } = await serving.requests['models/offers']({});
  const { choice } = await serving.requests['models/status']({});
  const earlier = name === undefined && choice?.kind !== 'server' ? choice : null;
  const typed = name ?? earlier?.model ?? offers.find((offer) => offer.recommended)?.row.name ?? '';
  const row = rowOf(typed);
  const isPath = !row && !flags.host && (/^\.\.?[\\/]/.test(typed) || existsSync(typed));
  const model = isPath ? resolve(typed) : typed;

  const wantsVllm = Object.keys(forVllm).length > 0;
  const suitsVllm = hardware.gpus.length > 0 && hardware.engine.available && !/gguf|:[\w.-]+$/i.test(model);
  const kind = runner ?? (wantsVllm ? 'vllm' : (earlier?.kind ?? row?.runner ?? (suitsVllm ? 'vllm' : 'llama.cpp')));
  if (wantsVllm && kind !== 'vllm')
    command.error('The flags for hosts, images, ports and parallelism need --runner vllm.');
  const parsed = ManagedChoice.safeParse({
    ...earlier,
    kind,
    model,
    ...forVllm,
    ...(context && { context }),
    ...(extra.length > 0 && { flags: extra }),
  });
  return parsed.success ? parsed.data : command.error(objectionsOf(parsed.error));
}

function fail(failure: ServingFailure): void {
  printNote(failureText(failure));
  process.exitCode = EXIT.failed;
}

/** Asks, starts, and leaves the server running. */
export async function startModel(serving: Serving, choice: ManagedChoice, yes?: boolean): Promise<void> {
  const outlook = await serving.requests['models/outlook']({ choice });
  if ('failure' in outlook) return fail(outlook.failure);
  const terms = [...outlook.downloads.map((each) => `To download: ${downloadText(each)}`), outlook.caution].filter(
    Boolean,
  );
  if (terms.length > 0) {
    printNote(terms.join('\n'));
    if (!(await confirm(`Start ${outlook.title}?`, yes, 'Nothing was downloaded or started.'))) return;
  }

  const endProgress = showProgress(serving);
  void whenInterrupted().then(() => serving.requests['models/stop']({}));
  try {
    await serving.start(choice, { keep: true }).finally(endProgress);
  } catch (error) {
    return fail(failureOf(error));
  }
  const status = await serving.requests['models/status']({});
  print(stateText(status));
  if (status.selfTest) print(selfTestText(status.selfTest));
  if (status.selfTest?.calls === null) process.exitCode = EXIT.failed;
}

/** A line for each phase. A terminal has its bytes counted in place; a log gets them at every tenth. */
function showProgress(serving: Serving): () => void {
  let last = '';
  let overwrite = false;
  const timer = setInterval(() => {
    const now = serving.now();
    if (now.state !== 'starting') return;
    const { label, bytes } = now.progress;
    const tenth = bytes?.total ? Math.floor((bytes.done / bytes.total) * 10) : 0;
    const mark = `${label} ${hasTerminal() ? bytes?.done : tenth}`;
    if (mark === last) return;
    if (overwrite && last.startsWith(label)) process.stderr.write('\x1b[1A\x1b[2K');
    printNote(bytes ? `${label}: ${bytesText(now.progress)}` : label);
    [last, overwrite] = [mark, hasTerminal()];
  }, 200);
  return () => clearInterval(timer);
}
