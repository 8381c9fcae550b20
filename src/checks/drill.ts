import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Sensor, SYNTAX } from '../protocol/checks.ts';
import type { Drill, PlantedFault } from '../protocol/harness.ts';
import { Problem } from '../protocol/problem.ts';
import { listFiles } from '../workspace/listing.ts';
import { projectText } from '../workspace/project-file.ts';
import { blame, type Edited } from './blame.ts';
import { canPlant, type Fault, faultsFor } from './faults.ts';
import { judgesAt, probesFor } from './probes.ts';
import { runInCopy } from './rewrites.ts';
import { type Reading, type Site, shownCommand } from './run.ts';
import { newSyntaxErrors } from './syntax.ts';
import { isTestFile } from './weakening.ts';

const FILES_READ = 40;

/** Plants one fault at a time in `copy`, which must be a private one, and runs the sensors until one notices. */
export async function drill(
  copy: Site,
  sensors: Sensor[],
  progress: (label: string) => void,
): Promise<Omit<Drill, 'at'>> {
  const { root } = copy.place.workspace;
  const watching = judgesAt(['edit', 'step', 'task'], sensors);
  const clean = new Map<string, Reading>();
  const unable = new Set<string>();

  async function catcherOf({ path, text }: Fault, label: string): Promise<string | null> {
    const file = join(root, path);
    const original = readFileSync(file);
    if ((await newSyntaxErrors(path, text, () => projectText(root, path)))?.length) return SYNTAX;
    for (const { sensor, paths } of await probesFor(root, watching, [path])) {
      progress(`${label}: ${sensor.name}`);
      writeFileSync(file, text);
      const now = await runInCopy(copy, { sensor, paths }).finally(() => writeFileSync(file, original));
      if (now.verdict === 'unable') unable.add(sensor.name);
      if (now.verdict !== 'failed') continue;
      const key = shownCommand(sensor, paths);
      const before = clean.get(key) ?? (await runInCopy(copy, { sensor, paths }));
      clean.set(key, before);
      const edit = { path, from: path, before: projectText(root, path) ?? '', after: text };
      const editOf = (printed: string): Edited | undefined => (`/${path}`.endsWith(`/${printed}`) ? edit : undefined);
      if (blame(now, { reading: before, faithful: true }, editOf).status === 'failed') return sensor.name;
    }
    return null;
  }

  const chosen = await chooseFaults(root);
  const faults: PlantedFault[] = [];
  for (const [index, fault] of chosen.entries()) {
    const caughtBy = await catcherOf(fault, `Fault ${index + 1} of ${chosen.length}`);
    faults.push({ fault: fault.fault, path: fault.path, line: fault.line, planted: fault.planted, caughtBy });
  }
  return { faults, unable: [...unable] };
}

/** Each kind that a linter or compiler should see goes in once; those that take a test, in up to three files. */
async function chooseFaults(root: string): Promise<Fault[]> {
  const sources = (await listFiles(root, { limit: 5_000 })).filter(
    (path) => canPlant(path) && !isTestFile(path) && !/(^|\/)\./.test(path),
  );
  const step = Math.ceil(sources.length / FILES_READ);
  const all: Fault[] = [];
  for (const path of sources.filter((_, index) => index % step === 0)) {
    const text = projectText(root, path);
    if (text?.trim()) all.push(...(await faultsFor(path, text)));
  }
  if (!all.length)
    throw new Problem('There is no JavaScript, TypeScript, Python, Go, Rust or PHP source file to plant a fault in.');
  return [...Map.groupBy(all, ({ fault }) => fault).values()].flatMap((kind) => {
    const count = Math.min(kind.length, kind[0]?.logic ? 3 : 1);
    const middles = Array.from({ length: count }, (_, index) => Math.floor(((index + 0.5) * kind.length) / count));
    return middles.flatMap((at) => kind[at] ?? []);
  });
}
