import { existsSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { messageOf, Problem } from '../protocol/problem.ts';
import { visible } from '../protocol/visible.ts';
import { EXIT, printNote } from './terminal.ts';

/** The commands that each file registers. Only the file that is asked for is loaded. */
const FILES: [string[], () => Promise<{ register(program: Command): void }>][] = [
  [['web'], () => import('./commands/window.ts')],
  [['run', 'resume'], () => import('./commands/task.ts')],
  [['talk'], () => import('./commands/talk.ts')],
  [['acp'], () => import('./commands/acp.ts')],
  [['list', 'chat'], () => import('./commands/chat.ts')],
  [['rewind', 'apply'], () => import('./commands/rewind.ts')],
  [['replay', 'trace'], () => import('./commands/trace.ts')],
  [['eval'], () => import('./commands/eval.ts')],
  [['check'], () => import('./commands/check.ts')],
  [['review', 'findings'], () => import('./commands/review.ts')],
  [['trust'], () => import('./commands/trust.ts')],
  [['model', 'doctor'], () => import('./commands/model.ts')],
  [['servers'], () => import('./commands/servers.ts')],
  [['languages'], () => import('./commands/languages.ts')],
  [['memory', 'config'], () => import('./commands/settings.ts')],
  [['mcp'], () => import('./commands/mcp.ts')],
];

const program = new Command('junior')
  .description(manifest.description)
  .version(manifest.version)
  .showHelpAfterError('Run with --help to see how it is used.')
  // Commander's own complaints then read like Junior's.
  .configureOutput({
    outputError: (text, write) => write(visible(text).replace(/^error: (.)/, (_, first) => first.toUpperCase())),
  })
  .exitOverride();

// A reader that has seen enough, such as `head`, is no failure.
process.stdout.on('error', () => undefined);

try {
  const [, , name = ''] = process.argv;
  const asked = FILES.find(([names]) => names.includes(name))?.[1];
  if (asked) (await asked()).register(program);
  else {
    (await import('./commands/window.ts')).desktopCommand(program);
    for (const [, load] of FILES) (await load()).register(program);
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
    printNote((isBug && error.stack) || messageOf(error));
    if (error instanceof Problem && error.terminal) printNote(error.terminal);
    process.exitCode = EXIT.failed;
  }
}
