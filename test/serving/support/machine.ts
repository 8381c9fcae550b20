import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { endServer, lastServer } from '../../../src/serving/llama/process.ts';
import { openSecrets } from '../../../src/serving/secrets.ts';
import { openServing } from '../../../src/serving/serving.ts';
import { scratch } from '../../support/folders.ts';
import { storage } from '../../support/storage.ts';

export const never = new AbortController().signal;

/** The stand-in programs are shell scripts. */
export const noShell = process.platform === 'win32';

export const standInLlama = `#!/bin/sh\nexec '${process.execPath}' '${join(import.meta.dirname, 'llama-server.ts')}' "$@"\n`;

/** An environment whose PATH holds only `programs`, and in which nothing outside the test is looked for. */
export function machineWith(
  programs: Record<string, string> = { 'llama-server': standInLlama },
  env: NodeJS.ProcessEnv = {},
) {
  const bin = scratch(programs);
  for (const name of Object.keys(programs)) chmodSync(join(bin, name), 0o755);
  return {
    PATH: bin,
    HOME: bin,
    DOCKER_HOST: `unix://${join(bin, 'none.sock')}`,
    JUNIOR_DISCOVER_PORTS: '',
    JUNIOR_LLAMA_RELEASES: 'off',
    ...env,
  };
}

/** Ends the llama-server of this data folder with the test, even one that was kept. */
export function endLlamaWithTest(home: string) {
  onTestFinished(async () => {
    const server = lastServer(join(home, 'llama'));
    if (server) await endServer(server);
  });
}

export function llamaPid(home: string) {
  const file = join(home, 'llama', 'server.json');
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')).pid as number) : 0;
}

/** Serving on a new data folder, or on an earlier one's `store`, as a second Junior would open it. */
export function servingOn(env: NodeJS.ProcessEnv, store = storage()) {
  const serving = openServing({ ...store, secrets: openSecrets(store.home, null), changed() {}, env });
  endLlamaWithTest(store.home);
  onTestFinished(serving.close);
  return { serving, ask: serving.requests, store, home: store.home };
}
