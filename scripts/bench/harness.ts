/** What the harness itself costs on a task of ten reads, ten edits, a write and an answer. */
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from 'gpt-tokenizer/encoding/o200k_base';
import { call, type RecordedRequest, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { inScratch, juniorRun } from './command.ts';
import { median } from './figures.ts';

const RUNS = 5;
const PATHS = Array.from({ length: 10 }, (_, n) => `src/shape${n}.js`);
const SOURCE = `const DIGITS = 2;\n${Array.from({ length: 12 }, (_, n) => `\nexport function area${n}(width, height) {\n  const area = width * height * ${n + 1};\n  return Number(area.toFixed(DIGITS));\n}\n`).join('')}`;
const SCRIPT = [
  ...PATHS.map((path) => call('read_file', { path })),
  ...PATHS.map((path) => call('edit_file', { path, old_string: 'DIGITS = 2', new_string: 'DIGITS = 4' })),
  call('write_file', { path: 'NOTES.md', content: 'Areas now keep four digits.\n' }),
  say('Areas now keep four digits.'),
];

type Cost = Record<
  'firstRequestTokens' | 'uncachedTokens' | 'startMs' | 'gapAfterReadMs' | 'gapAfterEditMs' | 'peakMiB',
  number
>;

export function measureHarness(): Promise<Cost> {
  return inScratch(async (scratch) => {
    // The first run makes the database and Node's compile cache.
    const cold = await runOnce(scratch);
    const runs: Cost[] = [];
    while (runs.length < RUNS) runs.push(await runOnce(scratch));
    const names = Object.keys(cold) as (keyof Cost)[];
    return Object.fromEntries(names.map((name) => [name, median(runs.map((run) => run[name]))])) as Cost;
  });
}

async function runOnce(scratch: string): Promise<Cost> {
  const folder = join(scratch, 'project');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, 'src'), { recursive: true });
  for (const path of PATHS) writeFileSync(join(folder, path), SOURCE);
  const { requests, baseUrl, close } = await startScriptedServer(SCRIPT);
  const started = performance.now();
  const { peakMiB } = await juniorRun(join(scratch, 'home'), [
    'Keep four digits in every area.',
    '--dir',
    folder,
    '--base-url',
    baseUrl,
    '--no-plan',
  ]).finally(close);

  const prompts = requests.map(({ body }) =>
    encode([body.tools, ...body.messages].map((part) => JSON.stringify(part)).join('')),
  );
  const uncached = prompts.map(
    (tokens, at) => tokens.length - tokens.findIndex((token, index) => token !== prompts[at - 1]?.[index]),
  );
  const gaps = gapsOf(requests);
  return {
    firstRequestTokens: prompts[0]?.length ?? 0,
    uncachedTokens: uncached.reduce((sum, count) => sum + count, 0),
    startMs: (requests[0]?.arrivedAt ?? 0) - started,
    gapAfterReadMs: median(gaps.slice(0, 10)),
    gapAfterEditMs: median(gaps.slice(10, 20)),
    peakMiB,
  };
}

/** From the end of each reply to the arrival of the next request. */
export function gapsOf(requests: RecordedRequest[]): number[] {
  return requests.slice(1).map(({ arrivedAt }, at) => arrivedAt - (requests[at]?.finishedAt ?? 0));
}
