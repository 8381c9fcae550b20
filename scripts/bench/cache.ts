/** Over a planned task on real llama-server: how much of each request's prompt the next one finds cached. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { openApp } from '../../src/app/app.ts';
import { Settings } from '../../src/protocol/settings.ts';
import { realProgram } from '../../test/real/support/program.ts';
import { realGguf } from '../../test/real/weights.ts';
import { inScratch } from './command.ts';

export function measureCache(): Promise<Record<string, number>> {
  return inScratch(async (scratch) => {
    const folder = join(scratch, 'project');
    mkdirSync(folder);
    writeFileSync(join(folder, 'notes.txt'), 'Buy clay.\n');
    const { store, serving, engine, close } = openApp({ home: join(scratch, 'home'), userHome: scratch });
    try {
      store.settings.set(Settings.parse({ review: false, limits: { callsPerTask: 12, outputTokens: 400 } }));
      await serving.requests['models/prefer']({ keepRunning: false, llamaServer: await realProgram() });
      await serving.start({ kind: 'llama.cpp', model: await realGguf(), flags: [] });
      const chat = engine.chats.create({ folder, access: 'write' }, { own: true });
      engine.send(chat.id, { text: 'Create hello.txt containing the word hello' });
      let approvals = 0;
      for (let view = await engine.settled(chat.id); view.waiting; view = await engine.settled(chat.id)) {
        await engine.decide(chat.id, view.waiting.id, { verdict: 'approve' });
        approvals++;
      }
      const usages = store.log.recorded(chat.id, 'model.replied').flatMap(({ usage }) => usage ?? []);
      const shares = usages.slice(1).map(({ cached = 0 }, at) => Math.min(1, cached / (usages[at]?.prompt ?? 0)));
      return { requests: usages.length, approvals, leastCachedPercent: 100 * Math.min(...shares) };
    } finally {
      await close();
    }
  });
}
