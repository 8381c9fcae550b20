/** `junior [folder]` and `junior web`: the window, in Electron or in a browser. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { text } from 'node:stream/consumers';
import { type Command, InvalidArgumentError } from 'commander';
import { gist } from '../../agent/clip.ts';
import { PACKAGE_ROOT } from '../../engine/installation.ts';
import { realFolder } from '../../workspace/workspace.ts';
import { whenInterrupted } from '../session.ts';
import { print, printNote } from '../terminal.ts';

/** An exit this soon after the start means that Electron could not run, not that the app failed. */
const START_MS = 10_000;

export function desktopCommand(program: Command): void {
  program.argument('[folder]', 'open the desktop app on this folder').action(async (given: string | undefined) => {
    if (given !== undefined && !existsSync(given)) program.error(`"${given}" is neither a command nor a folder.`);
    const folder = given && realFolder(given);
    const obstacle = await runElectron(folder);
    if (obstacle === undefined) return;
    printNote(`The desktop app cannot run here (${obstacle}), so Junior opens in the browser.`);
    await serveWindow({ open: true, folder });
  });
}

/** Resolves when the app has closed, or at once with the reason why it cannot run. */
async function runElectron(folder: string | undefined): Promise<string | undefined> {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY)
    return 'there is no display';
  let program: string;
  try {
    // Under Node, the package gives its program's path, and downloads the program on first use.
    program = createRequire(import.meta.url)('electron');
  } catch {
    return 'Electron is not installed, or could not be downloaded';
  }
  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env;
  const started = Date.now();
  const child = spawn(program, [PACKAGE_ROOT, ...(folder ? [folder] : [])], {
    env,
    stdio: ['ignore', 'inherit', 'pipe'],
  });
  void whenInterrupted().then(() => child.kill());
  try {
    const [errors, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
    if (code !== 0 && !child.killed && Date.now() - started < START_MS)
      return gist(errors.trim().split('\n').at(-1) || `it exited with ${code}`, 160);
    process.exitCode = code ?? 0;
    return undefined;
  } catch {
    return 'its program could not be started';
  }
}

type WebOptions = { port?: number; open: boolean; folder?: string };

export function register(program: Command): void {
  program
    .command('web')
    .description('serve the window to a browser, and print its address')
    .option('--port <number>', 'the port on 127.0.0.1 (default: a free one)', portNumber)
    .option('--no-open', 'do not open the browser')
    .action(serveWindow);
}

function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('A port is a number up to 65535.');
  return Number(text);
}

async function serveWindow({ port, open, folder }: WebOptions): Promise<void> {
  const { startApp } = await import('../../server/app.ts');
  const interrupted = whenInterrupted();
  const running = await startApp({ port });
  const url = folder ? `${running.url}&folder=${encodeURIComponent(folder)}` : running.url;
  print(url);
  if (open) {
    const { default: openInBrowser } = await import('open');
    await openInBrowser(url).catch(() => printNote('No browser could be opened. Open the address above in one.'));
  }
  await interrupted;
  await running.close();
}
