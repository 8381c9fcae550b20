import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { Problem } from '../../src/protocol/problem.ts';
import { Workload } from '../../src/protocol/speed.ts';
import { tune } from '../../src/serving/tune.ts';
import { openTunings } from '../../src/serving/tunings.ts';
import { inspectProcess } from '../../src/system/processes/table.ts';
import { commandLine } from '../support/cli.ts';
import { endLlamaWithTest, llamaPid, machineWith, never, noShell, servingOn } from './support/machine.ts';
import { tinyGguf } from './support/tiny-model.ts';

/** Each option's speed on its runs in turn. No clock is read. */
function tuned(runs, { breaks = '', seconds = 600, lastTrials = [] } = {}) {
  const others = Object.keys(runs).flatMap((option) =>
    option === 'usual' ? [] : { setting: 'a', option, label: option },
  );
  async function start({ a = 'usual' }) {
    if (runs[a].length === 0) throw new Problem('It crashed.');
    return {
      speed: { picks: { a }, others },
      test: async () => ({ checks: [{ name: 'tools', outcome: a === breaks ? 'failed' : 'passed' }] }),
      async time() {
        const speed = runs[a].shift();
        return Object.fromEntries(Workload.options.map((name) => [name, speed]));
      },
    };
  }
  return tune({ picks: {}, lastTrials, start, signal: never, onProgress() {}, seconds });
}
const outcomesOf = ({ trials }) => Object.fromEntries(trials.map(({ label, outcome }) => [label, outcome]));

test('a setting is kept only if it beats the best so far twice, and still passes the self-test', async () => {
  const runs = {
    usual: [10, 10],
    slow: [8],
    near: [10.4],
    lucky: [20, 10],
    crash: [],
    good: [15, 15],
    less: [13],
    broken: [30, 30],
  };
  const tuning = await tuned(runs, { breaks: 'broken' });
  expect(outcomesOf(tuning)).toEqual({
    slow: 'slower',
    near: 'level',
    lucky: 'level',
    crash: 'failed',
    good: 'kept',
    less: 'slower',
    broken: 'self-test',
  });
  expect(tuning).toMatchObject({ picks: { a: 'good' }, before: { edit: 10 }, after: { edit: 15 } });
});

test('on a noisy machine the same gain does not count', async () => {
  const tuning = await tuned({ usual: [8, 12.5], good: [15, 15] });
  expect([tuning.picks, outcomesOf(tuning), tuning.after]).toEqual([{}, { good: 'level' }, tuning.before]);
});

test('what there is no time for is named', async () => {
  expect(outcomesOf(await tuned({ usual: [10, 10], good: [15, 15] }, { seconds: 0 }))).toEqual({ good: 'untried' });
});

test('and goes first the next time', async () => {
  const lastTrials = [
    { label: 'one', outcome: 'level' },
    { label: 'two', outcome: 'untried' },
  ];
  expect(Object.keys(outcomesOf(await tuned({ usual: [10, 10], one: [10], two: [10] }, { lastTrials })))).toEqual([
    'two',
    'one',
  ]);
});

describe.skipIf(noShell)('tuning llama-server, as a stand-in that needs a shell', () => {
  const local = async () => ({ kind: 'llama.cpp', model: await tinyGguf(), flags: [] });

  test('the result is kept for that model and its cards, decides its next start, and can be reset', async () => {
    const env = machineWith();
    const { serving, ask, store } = servingOn(env);
    const status = () => ask['models/status']({});
    const choice = await local();
    await serving.start(choice, { tune: true });
    expect((await status()).tuning.trials.map(({ label }) => label)).toContain('no drafting');

    // Which setting wins on a stand-in is chance, so the test names one.
    const tuning = { ...(await status()).tuning, picks: { drafting: 'off' } };
    openTunings(store.records).put(choice, { gpus: [] }, tuning);
    await serving.start(await local());
    expect(await status()).toMatchObject({ tuning: undefined, speed: { picks: { drafting: 'ngrams' } } });
    await serving.start(choice);
    expect(await ask['models/logs']({})).not.toContain('--spec-type');

    const id = await ask['models/untune']({});
    expect((await status()).tuning).toBeUndefined();
    await ask['models/undo']({ id });
    expect((await status()).tuning.picks).toEqual({ drafting: 'off' });

    env.DEVICES = '  Vulkan0: AMD Radeon RX 9070 (16000 MiB, 16000 MiB free)';
    await serving.start(choice);
    expect(await status()).toMatchObject({ tuning: undefined, speed: { picks: { drafting: 'ngrams' } } });
  });

  test('a task that waits gets its model when tuning is cancelled', async () => {
    const { serving, ask } = servingOn({ ...machineWith(), HANGS_WHEN_TIMED: '1' });
    await serving.start(await local());
    await ask['models/tune']({});
    const labels = [];
    const waiting = serving.endpoint(never, (label) => labels.push(label));
    await expect.poll(() => labels.join()).toContain('Timing the present settings');
    await ask['models/stop']({});
    expect((await waiting).baseUrl).toBe((await ask['models/status']({})).now.baseUrl);
  });

  test.each(['SIGINT', 'SIGKILL'])(
    'after %s in a trial no server runs, and the earlier result stands',
    async (signal) => {
      const env = machineWith();
      const junior = commandLine({ env });
      endLlamaWithTest(junior.home);
      expect((await junior.run(['model', 'tune'])).stderr).toContain('No model is chosen');
      await junior.run(['model', 'start', await tinyGguf()]);
      const { stdout } = await junior.run(['model', 'tune']);
      expect(stdout).toMatch(/Rewritten file +before ░* \d.*\n +after +█* \d.*A gain counted from.*: ready/s);
      const tuningNow = async () => JSON.parse((await junior.run(['model', 'status', '--json'])).stdout).tuning;
      const earlier = await tuningNow();

      const second = commandLine({ home: junior.home, env: { ...env, HANGS_WHEN_TIMED: '1' } }).start([
        'model',
        'tune',
      ]);
      let said = '';
      second.stderr.on('data', (piece) => (said += piece));
      await expect.poll(() => said).toContain('Timing the present settings');
      second.kill(signal);
      expect((await once(second, 'exit'))[0]).toBe(signal === 'SIGINT' ? 3 : null);
      await expect.poll(() => inspectProcess(llamaPid(junior.home))).toBeUndefined();
      expect(await tuningNow()).toEqual(earlier);

      await junior.run(['model', 'tune', '--reset']);
      expect([earlier.trials.length > 0, await tuningNow()]).toEqual([true, undefined]);
    },
  );
});
