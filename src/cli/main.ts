import { existsSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, Problem } from '../protocol/problem.ts';
import { EXIT } from './exit.ts';

type Registers = { register(program: Command): void };

/** Only the command that is asked for is loaded. */
const COMMANDS: Record<string, () => Promise<Registers>> = {
  web: () => import('./commands/web.ts'),
  run: () => import('./commands/run.ts'),
  resume: () => import('./commands/resume.ts'),
  list: () => import('./commands/list.ts'),
  chat: () => import('./commands/chat.ts'),
  rewind: () => import('./commands/rewind.ts'),
  apply: () => import('./commands/apply.ts'),
  replay: () => import('./commands/replay.ts'),
  trace: () => import('./commands/trace.ts'),
  eval: () => import('./commands/eval.ts'),
  check: () => import('./commands/check.ts'),
  trust: () => import('./commands/trust.ts'),
  model: () => import('./commands/model.ts'),
  doctor: () => import('./commands/doctor.ts'),
  servers: () => import('./commands/servers.ts'),
  memory: () => import('./commands/memory.ts'),
  config: () => import('./commands/config.ts'),
  mcp: () => import('./commands/mcp.ts'),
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
  const loaders = asked ? [asked] : [() => import('./commands/desktop.ts'), ...Object.values(COMMANDS)];
  for (const load of loaders) (await load()).register(program);
  if (!asked) {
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
