/** The symbol index on Django's source: its speed, its growth, its memory, and the reading that it saves. */
import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rgPath } from '@vscode/ripgrep';
import { openCode } from '../../src/code/code.ts';
import type { Located } from '../../src/code/index-file.ts';
import { fullName } from '../../src/code/names.ts';
import { openSymbols } from '../../src/code/symbols.ts';
import { Settings } from '../../src/protocol/settings.ts';
import type { JsonObject } from '../../src/protocol/tools.ts';
import { outlineGrammarOf } from '../../src/system/grammars.ts';
import { findSymbol } from '../../src/tools/code/find.ts';
import type { CodeSite } from '../../src/tools/code/site.ts';
import { readFile } from '../../src/tools/files/read.ts';
import { search } from '../../src/tools/files/search.ts';
import { openOutputs } from '../../src/tools/files/site.ts';
import { PLAIN_CONTEXT, type Tool } from '../../src/tools/server.ts';
import { allFiles } from '../../src/workspace/listing.ts';
import { unpackFromPypi } from '../../test/real/support/pypi.ts';
import { call, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { inScratch, juniorRun } from './command.ts';
import { median, timed } from './figures.ts';

const ARCHIVE = 'django-5.2.7.tar.gz';
const DRAWN = 20;
const ROUNDS = 5;
/** What a result may take in a window of 32,768 tokens. */
const CONTEXT = { ...PLAIN_CONTEXT, outputBytes: 19_660 };
const NO_SERVERS = Settings.parse({ languageServers: { python: { on: false }, typescript: { on: false } } });

function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

async function indexingMs(home: string, root: string): Promise<number> {
  const symbols = openSymbols(home);
  return timed(() => symbols.build(root)).finally(symbols.close);
}

export function measureSymbols(): Promise<object> {
  return inScratch(async (scratch) => {
    const [root, tenth, home] = ['project', 'tenth', 'home'].map((name) => join(scratch, name)) as [
      string,
      string,
      string,
    ];
    await unpackFromPypi('django', ARCHIVE, root);
    execFileSync('sh', ['-c', 'git init -q && git add -A'], { cwd: root });
    const sources = (await allFiles(root, {}))
      .filter(outlineGrammarOf)
      .sort((a, b) => readSize(root, b) - readSize(root, a));
    for (const path of sources.filter((_, at) => at % 10 === 4)) cpSync(join(root, path), join(tenth, path));
    // A file that was written just now is looked at again each time.
    await sleep(2_100);
    await indexingMs(join(scratch, 'warm-up'), tenth);
    const [tenthMs, wholeMs] = [await indexingMs(join(scratch, 'small'), tenth), await indexingMs(home, root)];

    const code = openCode(home, () => NO_SERVERS);
    const outputs = openOutputs();
    const site = { root, code, outputs, origins: [] } as unknown as CodeSite;
    const answer = async (tool: Tool<CodeSite>, args: JsonObject): Promise<string> =>
      (await (await tool.prepare(args, CONTEXT, site)).apply({ signal: new AbortController().signal, report() {} }))
        .text;
    const all = code.symbols.peek((index) =>
      index.files(root).flatMap(({ path, content }) => index.definedIn(content).map((one) => ({ ...one, path }))),
    );
    const pool = (all ?? []).filter(({ kind }) => kind === 'function' || kind === 'type');
    const random = seeded(20_261_231);
    const drawn = Array.from({ length: DRAWN }, () => pool[Math.floor(random() * pool.length)] as Located);

    const times = { definition: [], references: [], ripgrep: [] } as Record<
      'definition' | 'references' | 'ripgrep',
      number[]
    >;
    for (let round = 0; round < ROUNDS; round++) {
      for (const { name } of drawn) {
        times.definition.push(await timed(() => answer(findSymbol, { name })));
        times.references.push(await timed(() => answer(findSymbol, { name, what: 'references' })));
        times.ripgrep.push(
          await timed(() => execFileSync(rgPath, ['-nwF', name, '.'], { cwd: root, maxBuffer: 2 ** 28 })),
        );
      }
    }
    const reading = { bySymbol: 0, bySearch: 0 };
    for (const one of drawn) {
      reading.bySymbol += await costBySymbol(answer, root, one);
      reading.bySearch += await costBySearch(answer, one);
    }
    await Promise.all([code.close(), outputs.close()]);

    const [definitionMs, referencesMs, ripgrepMs] = [
      median(times.definition),
      median(times.references),
      median(times.ripgrep),
    ];
    return {
      files: sources.length,
      indexing: { tenthMs, wholeMs, ratio: wholeMs / tenthMs },
      lookUp: {
        definitionMs,
        referencesMs,
        ripgrepMs,
        ratio: definitionMs / ripgrepMs,
        referencesRatio: referencesMs / ripgrepMs,
      },
      characters: { ...reading, ratio: reading.bySymbol / reading.bySearch },
      peakMiB: await peakWhileIndexing(join(scratch, 'fresh'), root),
    };
  });
}

const readSize = (root: string, path: string): number => statSync(join(root, path)).size;

type Answer = (tool: Tool<CodeSite>, args: JsonObject) => Promise<string>;

/** `find_symbol` on the bare name, and then `read_file {symbol}` unless the body came with it. */
async function costBySymbol(answer: Answer, root: string, one: Located): Promise<number> {
  const body = readFileSync(join(root, one.path), 'utf8')
    .split('\n')
    .slice(one.line - 1, one.last)
    .join('\n');
  const found = await answer(findSymbol, { name: one.name });
  return (
    found.length +
    (found.includes(body) ? 0 : (await answer(readFile, { path: one.path, symbol: fullName(one) })).length)
  );
}

/** As version 0.1.0 had to: a search for the name, the file from its top, and the definition's lines if they lie beyond. */
async function costBySearch(answer: Answer, { name, path, first, last }: Located): Promise<number> {
  const found = await answer(search, { pattern: `\\b${name}\\b` });
  const top = await answer(readFile, { path, offset: 1 });
  const isBeyond = Number(/cut after line (\d+)/.exec(top)?.[1] ?? Infinity) < last;
  return (
    found.length +
    top.length +
    (isBeyond ? (await answer(readFile, { path, offset: first, limit: last - first + 1 })).length : 0)
  );
}

/** Of the built command, in a task whose model waits until the whole index is there. */
async function peakWhileIndexing(home: string, root: string): Promise<number> {
  mkdirSync(home);
  const symbols = openSymbols(home);
  async function built(): Promise<ReturnType<typeof call>> {
    while (!symbols.peek((index) => index.ranking(root))) await sleep(500);
    return call('find_symbol', { name: 'QuerySet' });
  }
  const { baseUrl, close } = await startScriptedServer([
    built,
    call('read_file', { path: 'django/db/models/query.py' }),
    say('Done.'),
  ]);
  const { peakMiB } = await juniorRun(home, ['Look.', '--dir', root, '--base-url', baseUrl, '--no-plan']).finally(
    close,
  );
  symbols.close();
  return peakMiB;
}
