/** The engine as Electron's utility process. It reports the window's URL, and closes when it is told to. */
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { placesOf } from '../engine/installation.ts';
import type { EngineReport } from '../protocol/desktop.ts';
import { messageOf } from '../protocol/problem.ts';
import { adoptLoginPath } from '../workspace/processes/login-path.ts';
import { type RunningApp, startApp } from './app.ts';

/** The page keeps drafts in storage that belongs to its origin, so the last port is tried first. */
async function start(): Promise<RunningApp> {
  await adoptLoginPath();
  const places = placesOf();
  const portFile = join(places.home, 'desktop-port');
  const port = await readFile(portFile, 'utf8').then(Number, () => 0);
  const running = await startApp({ places, port: port > 0 && port < 65_536 ? port : 0 }).catch(() =>
    startApp({ places }),
  );
  // A full disk must not keep the window from opening.
  await writeFile(portFile, new URL(running.url).port).catch(console.error);
  return running;
}

const { parentPort } = process;
const report = (message: EngineReport): void => parentPort.postMessage(message);
const starting = start();
starting.then(
  ({ url }) => report({ url }),
  (error: unknown) => report({ failure: messageOf(error) }),
);
parentPort.once('message', () => {
  starting
    .then((running) => running.close().catch(console.error))
    .then(
      () => process.exit(0),
      () => process.exit(1),
    );
});
