import { existsSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, Problem } from '../protocol/problem.ts';
import { EXIT } from './terminal.ts';

/** Only the command that is asked for is loaded. */
const COMMANDS: Record<string, () => Promise<(program: Command) => void>> = {
  web: async () => (await import('./commands/window.ts')).webCommand,
  run: async () => (await import('./commands/task.ts')).runCommand,
  resume: async () => (await import('./commands/task.ts')).resumeCommand,
  list: async () => (await import('./commands/chat.ts')).listCommand,
  chat: async () => (await import('./commands/chat.ts')).chatCommand,
  rewind: async () => (await import('./commands/rewind.ts')).rewindCommand,
  apply: async () => (await import('./commands/rewind.ts')).applyCommand,
  replay: async () => (await import('./commands/trace.ts')).replayCommand,
  trace: async () => (await import('./commands/trace.ts')).traceCommand,
  eval: async () => (await import('./commands/eval.ts')).evalCommand,
  check: async () => (await import('./commands/check.ts')).checkCommand,
  trust: async () => (await import('./commands/trust.ts')).trustCommand,
  model: async () => (await import('./commands/model.ts')).modelCommand,
  doctor: async () => (await import('./commands/model.ts')).doctorCommand,
  servers: async () => (await import('./commands/servers.ts')).serversCommand,
  memory: async () => (await import('./commands/settings.ts')).memoryCommand,
  config: async () => (await import('./commands/settings.ts')).configCommand,
  mcp: async () => (await import('./commands/mcp.ts')).mcpCommand,
};

const program = new Command('junior')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Run with --help to see how it is used.')
  // Commander's own complaints then read like Junior's.
  .configureOutput({
    outputError: (text, write) => write(text.replace(/^error: (.)/, (_, first) => first.toUpperCase())),
  })
  .exitOverride();

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', () => undefined);

try {
  const [, , name = ''] = process.argv;
  const asked = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (asked) (await asked())(program);
  else {
    (await import('./commands/window.ts')).desktopCommand(program);
    for (const load of Object.values(COMMANDS)) (await load())(program);
    program.usage('[folder]\n       junior <command> [options]').helpCommand(true);
    // Otherwise a mistyped command is reported as a folder with too many arguments.
    if (/^\w/.test(name) && name !== 'help' && !existsSync(name))
      program.error(`"${name}" is neither a command nor a folder.`);
  }
  await program.parseAsync(process.argv, { from: 'node' });
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  } else {
    // The system's own errors name their cause. Any other is a bug, whose report needs the stack.
    const isBug = error instanceof Error && !(error instanceof Problem) && !('syscall' in error);
    console.error(isBug ? error.stack : messageOf(error));
    process.exitCode = EXIT.failed;
  }
}
