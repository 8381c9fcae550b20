/** How the costs of a call and of a trace's frame, and the size of the database, grow to a chat of 10,000 events. */
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../src/store/store.ts';
import { frameOf } from '../../src/traces/frames.ts';
import { call, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { inScratch, juniorRun } from './command.ts';
import { median } from './figures.ts';
import { gapsOf } from './harness.ts';

/** A read and an edit are nine events. */
const EVENTS_PER_CALL = 4.5;
const LAST_CALLS = 150;
const FRAMES_OPENED = 2_000;
/** What this benchmark gives at 08e7c89. A size does not depend on the machine. */
const RELEASE_1_MIB_AT_10000 = 6.8;

export async function measureGrowth(): Promise<Record<string, number>> {
  const [tiny, short, long] = [await chatOf(100), await chatOf(1_000), await chatOf(10_000)];
  return {
    callMsAt1000: short.callMs,
    callMsAt10000: long.callMs,
    callRatio: long.callMs / short.callMs,
    databaseMiBAt1000: short.mib,
    databaseMiBAt10000: long.mib,
    databaseRatio: long.mib / short.mib,
    databaseToRelease1: long.mib / RELEASE_1_MIB_AT_10000,
    frameMicrosecondsAt100: tiny.frameMs * 1000,
    frameMicrosecondsAt10000: long.frameMs * 1000,
    frameRatio: long.frameMs / tiny.frameMs,
  };
}

function chatOf(events: number): Promise<{ callMs: number; mib: number; frameMs: number }> {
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
      frameMs: timeFrames(home),
    };
  });
}

/** The median time to give the window a model call's frame, going round the chat's calls. */
function timeFrames(home: string): number {
  const store = openStore(home);
  try {
    const replies = store.log.recorded(store.chats.list()[0]?.id ?? '', 'model.replied');
    const times = Array.from({ length: FRAMES_OPENED }, (_, n) => {
      const { id = 0, parent } = replies[n % replies.length] ?? {};
      const began = performance.now();
      JSON.stringify(frameOf(store, { id: parent ?? 0, last: id }));
      return performance.now() - began;
    });
    return median(times);
  } finally {
    store.close();
  }
}
