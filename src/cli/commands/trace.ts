import type { Command } from 'commander';
import { TraceExport } from '../../protocol/traces.ts';
import { visibleLine } from '../../protocol/visible.ts';
import { startExporting } from '../../traces/exporting.ts';
import { wholeFrameOf } from '../../traces/frames.ts';
import { redactorFor } from '../../traces/redact.ts';
import { linesOf, replay } from '../../traces/replay.ts';
import { eventsOf, tasksIn, traceOf } from '../../traces/spans.ts';
import { chatId, withApp } from '../session.ts';
import { EXIT, print, printAs, printJson, printNote } from '../terminal.ts';

export function register(program: Command): void {
  program
    .command('replay')
    .description('rebuild every request of a chat from its log, with no model and no side effects')
    .argument('<id>', 'the chat')
    .option('--json', 'print the result as JSON')
    .action((given: string, flags: { json?: boolean }) =>
      withApp((app) => {
        const chat = chatId(app, given);
        const { requests, firstDifference: first } = replay(...linesOf(app.store, chat).values());
        const text = first
          ? `Request ${first.number} of ${requests} (event ${first.event}) is the first that differs from what was sent.`
          : `Requests rebuilt identically: ${requests} of ${requests}.`;
        printAs(flags, { chat, requests, firstDifference: first ?? null }, text);
        process.exitCode = first ? EXIT.failed : EXIT.done;
      }),
    );

  const trace = program
    .command('trace')
    .usage('[show] <id> [--json]\n       junior trace send|off [options]')
    .description("show a chat's trace, or send traces to a collector");
  trace
    .command('show', { isDefault: true })
    .description('list what each task did, and how long it took')
    .argument('<id>', 'the chat')
    .option('--json', 'one object per span, with its input and output')
    .action((given: string, flags: { json?: boolean }) =>
      withApp(async (app) => {
        const chat = chatId(app, given);
        const line = app.store.lineOf(chat);
        const { clean } = await redactorFor(app, [...linesOf(app.store, chat, line).values()].flat());
        for (const started of tasksIn(line)) {
          if (!flags.json) print(clean(started.text));
          const { spans, totals } = traceOf(app.store, eventsOf(line, started));
          for (const span of spans) {
            const { stage, kind, name, ms, failed, model } = span;
            const tokens = model?.usage ? `  ${model.usage.prompt} in, ${model.usage.output} out` : '';
            if (flags.json)
              printJson({
                chat,
                task: started.id,
                result: totals.result,
                ...span,
                ...clean(wholeFrameOf(app.store, span)),
              });
            else
              print(
                `  ${stage.padEnd(9)}${`${Math.round(ms)} ms`.padStart(10)}  ${kind.padEnd(9)}${visibleLine(name)}${failed ? ' ✗' : ''}${tokens}`,
              );
          }
          if (!flags.json && totals.result) print(`  Result: ${totals.result}`);
        }
      }),
    );
  trace
    .command('send')
    .description(
      'send later traces to an OTLP collector or Langfuse (secret key or Authorization header: JUNIOR_TRACE_KEY)',
    )
    .argument('<url>')
    .option('--public-key <key>', "Langfuse's public key")
    .option('--no-content', 'send only names, times and counts')
    .action((url: string, flags: { publicKey?: string; content: boolean }) => {
      const settings =
        TraceExport.safeParse({ enabled: true, url, ...flags }).data ??
        trace.error(`${url} is not an http or https address.`);
      return withApp(async (app) => {
        await startExporting(app).configure(settings, process.env.JUNIOR_TRACE_KEY ?? '');
        printNote('The traces of later tasks will be sent. To stop: junior trace off');
      });
    });
  trace
    .command('off')
    .description('stop sending traces, and forget the address and the key')
    .action(() => withApp((app) => startExporting(app).configure(TraceExport.parse({}), '')));
}
