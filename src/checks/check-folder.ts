/** Runs a folder's checks outside any task. With no task there is no baseline, so every failure counts. */

import { maskedRun, projectBlobs } from '../engine/masking.ts';
import { allowancesIn } from '../engine/rules.ts';
import type { Services } from '../engine/services.ts';
import { type CheckLevel, type CheckRun, GIT_HOOKS, SENSORS_PATH, type Sensor } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import type { Store } from '../store/store.ts';
import { loadShellParser } from '../system/shell-line.ts';
import { runWithGit } from '../tools/git/shell.ts';
import { commitHooks } from '../workspace/git.ts';
import { openPlace } from '../workspace/place.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { detectOrRefuse } from './detect/index.ts';
import { keepReading } from './latest.ts';
import { linesOf } from './output.ts';
import { type Judged, standIns, widestFirst } from './overlap.ts';
import { everyProbe, judgesAt, repeatedRun, runOf } from './probes.ts';
import { HOW_TO_ACCEPT } from './proposal.ts';
import { acceptCommands, readSensorsFile, saveSensors } from './records.ts';
import { runGuarded } from './rewrites.ts';
import type { Reading } from './run.ts';

const HOOK = { name: GIT_HOOKS, level: 'commit', command: 'git hook run pre-commit' } as const;

type Options = { levels: CheckLevel[]; signal: AbortSignal; onNotice(text: string): void };

export async function* checkFolder(
  services: Services,
  root: string,
  { levels, signal, onNotice }: Options,
): AsyncGenerator<CheckRun> {
  const { store } = services;
  const file = readSensorsFile(root);
  const sensors = file?.sensors ?? (await detectOrRefuse(root, onNotice));
  if (!file && sensors.length > 0)
    onNotice(`There is no ${SENSORS_PATH}, so these checks were detected. ${HOW_TO_ACCEPT}`);
  const { limits } = store.settings.get();
  const options = { blobs: projectBlobs(store.blobs, root), lines: limits.checkLines };
  const hooked = levels.includes('commit') && (await commitHooks(root)).includes('pre-commit');
  const chosen = judgesAt(levels, sensors);
  if (chosen.length === 0 && !hooked) return;
  const place = openPlace(openWorkspace(root, store.blobs), store);
  try {
    const sandbox = await place.shell.sandbox();
    if (!sandbox.available) onNotice(`The checks run with no sandbox. ${sandbox.why ?? ''}`);
    // Whoever types the command asks for the project's checks, as with `npm test`.
    const site = { place, trusts: () => true, allowances: allowancesIn(services, root), signal };
    if (hooked) {
      const started = Date.now();
      const terms = { ...site.allowances, seconds: Infinity, signal, merged: true, unsandboxed: !sandbox.available };
      const { exitCode, output } = await runWithGit(
        { shell: place.shell, root: place.workspace.root },
        HOOK.command,
        terms,
      );
      const verdict = exitCode === 0 ? 'passed' : 'failed';
      const reading: Reading = { verdict, output, lines: linesOf(output, root), ms: Date.now() - started };
      yield maskedRun(root, runOf({ sensor: HOOK, paths: [] }, reading, options));
    }
    const all = chosen.map((sensor) => ({ sensor }));
    const judged: Judged[] = [];
    await loadShellParser();
    for (const { sensor } of widestFirst(root, all, all)) {
      const sameAs = standIns(root, sensor, judged);
      if (sameAs.length > 0) yield repeatedRun(sensor, sameAs);
      const batches = sameAs.length > 0 ? [] : (await everyProbe(root, [sensor])).map(({ paths }) => paths);
      if (batches.length === 0) continue;
      const readings = await runGuarded(site, sensor, batches, { home: store.home, onNotice });
      for (const [at, reading] of readings.entries()) {
        const run = runOf({ sensor, paths: batches[at] ?? [] }, reading, options);
        await keepReading(store, root, place, sensor, reading);
        judged.push({ sensor, status: run.status });
        yield maskedRun(root, run);
      }
    }
  } finally {
    await place.close();
  }
}

/** Says yes to the proposal without waiting for it. A sensors file that exists is accepted as it stands, and is not written. */
export async function acceptSensors(store: Store, folder: string, onNotice: Options['onNotice']): Promise<Sensor[]> {
  const file = readSensorsFile(folder);
  const sensors = file?.sensors ?? (await detectOrRefuse(folder, onNotice));
  if (file) acceptCommands(store, folder, sensors);
  else if (sensors.length > 0) saveSensors(store, folder, { sensors });
  else throw new Problem(`No checks were detected in ${folder}. Write ${SENSORS_PATH} to add your own.`);
  return sensors;
}
