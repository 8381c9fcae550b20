import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { commandLine, jsonLines } from '../support/cli.ts';
import { read, scratch } from '../support/folders.ts';
import { scriptedModel } from '../support/model.ts';
import { LONG_TEXT, TALLY_FILES, tallyTask } from '../support/tally-task.ts';

/** `npm run soak` raises this to 200. */
const KILLS = Number(process.env.JUNIOR_TEST_KILLS ?? 5);
const moments = await fc.sample(
  fc.record({ event: fc.integer({ min: 1, max: 45 }), ms: fc.integer({ min: 0, max: 25 }) }),
  {
    seed: 20,
    numRuns: KILLS,
    unbiased: true,
  },
);

test.each(moments)(
  'killed $ms ms after event $event, a task loses nothing and repeats nothing',
  async ({ event, ms }) => {
    const folder = scratch(TALLY_FILES);
    const model = await scriptedModel(tallyTask);
    const junior = commandLine();
    const child = junior.start(['run', 'Go', '--base-url', model.baseUrl, '--yes', '--json'], folder);
    const closed = once(child, 'close');
    let printed = '';
    child.stdout.setEncoding('utf8').on('data', async (text) => {
      printed += text;
      if (printed.split('\n').length <= event) return;
      await sleep(ms);
      child.kill('SIGKILL');
    });
    await closed;

    expect(['one\n', 'one two\n']).toContain(read(folder, 'a.txt'));
    if (existsSync(join(folder, 'long.txt'))) expect(read(folder, 'long.txt')).toBe(LONG_TEXT);

    const acknowledged = jsonLines(printed).filter(({ id }) => id);
    const { chat } = acknowledged[0];
    const resumed = await junior.run(['resume', chat, '--yes']);
    expect(resumed.code, resumed.stderr).toBe(0);

    const store = openStore(junior.home);
    const stored = store.log.line(store.chats.get(chat)?.head ?? null);
    store.close();
    expect(stored.slice(1, acknowledged.length + 1).map((one) => ({ chat, ...one }))).toEqual(acknowledged);
    const unknown = stored.some(
      (one) => one.type === 'tool.finished' && one.outcome === 'unknown' && one.call.name === 'run_command',
    );
    const { tally = '', ...files } = Object.fromEntries(readdirSync(folder).map((name) => [name, read(folder, name)]));
    expect(unknown ? ['', 'x\n'] : ['x\n']).toContain(tally);
    expect(files).toEqual({ 'a.txt': 'one two\n', 'long.txt': LONG_TEXT, 'new.txt': 'moved\n' });
    expect(model.requests.flatMap(({ rejected }) => rejected ?? [])).toEqual([]);
  },
);
