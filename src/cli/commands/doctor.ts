import type { Command } from 'commander';
import type { ModelFlags } from '../../engine/chat-models.ts';
import type { SelfTest } from '../../protocol/serving.ts';
import { selfTest } from '../../serving/self-test.ts';
import type { Serving } from '../../serving/serving.ts';
import { EXIT } from '../exit.ts';
import { addServerFlags, modelSource } from '../flags.ts';
import { selfTestText } from '../model-report.ts';
import { withApp } from '../session.ts';
import { print, printJson, printNote } from '../terminal.ts';

export function register(program: Command): void {
  const command = program
    .command('doctor')
    .description('test whether the model can stream, call tools and follow a schema, and how fast it is')
    .option('--json', 'print one JSON object');
  addServerFlags(command).action((flags: ModelFlags & { json?: boolean }) =>
    withApp(async ({ serving }) => {
      const report = await examine(serving, flags);
      if (flags.json) printJson(report);
      else print(selfTestText(report));
      if (flags.baseUrl && report.calls === 'constrained')
        printNote('With --base-url, ask for them: --calls constrained.');
      process.exitCode = report.calls ? EXIT.done : EXIT.failed;
    }),
  );
}

/** The verdict is kept only for the chosen model, where it decides how later chats call. */
async function examine(serving: Serving, flags: ModelFlags): Promise<SelfTest> {
  const { signal } = new AbortController();
  const endpoint = await modelSource(flags, serving).endpoint(signal, printNote);
  printNote('Testing the model');
  return flags.baseUrl || flags.model ? selfTest(endpoint, signal) : serving.requests['models/test']({});
}
