/** The SDK's own stdio transport ends only the first process, which for `npx` or `uvx` leaves the server running. */
import { setTimeout as sleep } from 'node:timers/promises';
import { deserializeMessage, serializeMessage } from '@modelcontextprotocol/sdk/shared/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { codeOf, Problem, unlessFailed } from '../../protocol/problem.ts';
import { startTree, type Tree } from '../../system/processes/tree.ts';

const LARGEST_MESSAGE = 32_000_000;
const LAST_WORDS_MS = 50;

export function stdioTransport(
  command: string[],
  options: { cwd: string; env: NodeJS.ProcessEnv },
  log: (text: string) => void,
): Transport {
  let tree: Tree | undefined;
  let closing: Promise<void> | undefined;
  let partial = '';

  function receive(text: string): void {
    const lines = text.split('\n');
    lines[0] = partial + lines[0];
    partial = lines.pop() ?? '';
    for (const line of lines) {
      // Servers print banners and debug lines among their messages.
      const message = unlessFailed(() => deserializeMessage(line.trim()));
      if (message) transport.onmessage?.(message);
      else log(`${line}\n`);
    }
    if (partial.length <= LARGEST_MESSAGE) return;
    partial = '';
    log(`It sent a message of over ${LARGEST_MESSAGE} characters.\n`);
    void transport.close();
  }

  async function shut(): Promise<void> {
    tree?.child.stdin.end();
    await tree?.end();
    tree?.child.stdout.destroy();
    tree?.child.stderr.destroy();
    transport.onclose?.();
  }

  const transport: Transport = {
    start: () =>
      new Promise((resolve, reject) => {
        tree = startTree(command, options);
        const { child } = tree;
        child.stdout.setEncoding('utf8').on('data', receive);
        child.stderr.setEncoding('utf8').on('data', log);
        child.on('spawn', resolve).on('error', (error) => {
          const missing = codeOf(error) === 'ENOENT';
          reject(missing ? new Problem(`${command[0]} was not found. Install it, or give its full path.`) : error);
          void transport.close();
        });
        child.on('exit', async (code, signal) => {
          if (closing) return;
          await sleep(LAST_WORDS_MS);
          log(`It exited with ${signal ?? `code ${code}`}.\n`);
          await transport.close();
        });
      }),
    send: async (message) => void tree?.child.stdin.write(serializeMessage(message)),
    close: () => (closing ??= shut()),
  };
  return transport;
}
