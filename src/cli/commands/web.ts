import { type Command, InvalidArgumentError } from 'commander';
import { whenInterrupted } from '../session.ts';
import { print, printNote } from '../terminal.ts';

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

export async function serveWindow({
  port,
  open,
  folder,
}: {
  port?: number;
  open: boolean;
  folder?: string;
}): Promise<void> {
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
