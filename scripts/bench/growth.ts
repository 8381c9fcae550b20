/** How the cost of a call and the size of the database grow from a chat of 1,000 events to one of 10,000. */
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { call, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { inScratch, juniorRun } from './command.ts';
import { median } from './figures.ts';
import { gapsOf } from './harness.ts';

/** A read and an edit are nine events. */
const EVENTS_PER_CALL = 4.5;
const LAST_CALLS = 150;

export async function measureGrowth(): Promise<Record<string, number>> {
  const [short, long] = [await chatOf(1_000), await chatOf(10_000)];
  return {
    callMsAt1000: short.callMs,
    callMsAt10000: long.callMs,
    callRatio: long.callMs / short.callMs,
    databaseMiBAt1000: short.mib,
    databaseMiBAt10000: long.mib,
    databaseRatio: long.mib / short.mib,
  };
}

function chatOf(events: number): Promise<{ callMs: number; mib: number }> {
  return inScratch(async (scratch) => {
    const [folder, home] = [join(scratch, 'project'), join(scratch, 'home')];
    mkdirSync(folder);
    writeFileSync(join(folder, 'count.txt'), `count 0;\n${'a line that stays\n'.repeat(30)}`);
    const replies = Array.from({ length: events / EVENTS_PER_CALL / 2 }, (_, n) => [
      call('read_file', { path: 'count.txt' }),
      call('edit_file', { path: 'count.txt', old_string: `count ${n};`, new_string: `count ${n + 1};` }),
    ]).flat();
    const { requests, baseUrl, close } = await startScriptedServer(
      ({ tools }) => (tools && replies.shift()) || say('Counted.'),
      { context: 32_768 },
    );
    const limits = ['callsPerStep', 'callsPerTask', 'tokenBudget'].flatMap((name) => ['--limit', `${name}=1000000000`]);
    await juniorRun(home, ['Count.', '--dir', folder, '--base-url', baseUrl, '--no-plan', ...limits]).finally(close);
    return {
      callMs: median(gapsOf(requests).slice(-LAST_CALLS)),
      mib: statSync(join(home, 'junior.db')).size / 2 ** 20,
    };
  });
}
