import { once } from 'node:events';
import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { marked, standIn, uniqueSeconds } from './processes.ts';

/** Runs `source` in a Junior that is killed the moment its `nth` call of a function of Node has returned. */
async function killedAfter(call: string, nth: number, source: string, env: NodeJS.ProcessEnv = {}) {
  const junior = standIn(
    `import fs from 'node:fs';
    import child_process from 'node:child_process';
    import { syncBuiltinESMExports } from 'node:module';
    const real = ${call};
    let calls = 0;
    ${call} = (...args) => {
      const result = real(...args);
      if (++calls === ${nth}) process.kill(process.pid, 'SIGKILL');
      return result;
    };
    syncBuiltinESMExports();
    ${source}`,
    env,
  );
  expect(await once(junior, 'exit')).toEqual([null, 'SIGKILL']);
}

describe.skipIf(process.platform !== 'linux')('a Junior that is killed', () => {
  const hold = (root: string) => `import { holdReservedNames } from 'src/system/sandbox/placeholders.ts';
    holdReservedNames('${root}');`;

  test.each([1, 4, 7])('after making placeholder %i leaves only the empty folder of the user', async (nth) => {
    const root = scratch();
    mkdirSync(join(root, '.vscode'));
    await killedAfter('fs.mkdirSync', nth, hold(root));
    await expect.poll(() => readdirSync(root)).toEqual(['.vscode']);
  });

  test('after making a temporary folder leaves none', async () => {
    const temp = scratch();
    const source = `import { openShell } from 'src/system/processes/shell.ts';
      openShell({ root: '${scratch()}', home: '${scratch()}' }).keep('text');`;
    await killedAfter('fs.mkdirSync', 1, source, { TMPDIR: temp });
    await expect.poll(() => readdirSync(temp)).toEqual([]);
  });

  test('after staging a file leaves nothing beside the files of the user', async () => {
    const root = scratch({ 'a.txt': 'one' });
    const source = `import { applyChanges } from 'src/workspace/apply.ts';
      const blobs = { get: () => Buffer.from('two') };
      applyChanges({ root: '${root}', blobs }, [{ path: 'b.txt', before: null, after: { hash: 'b', mode: 0o644 } }]);`;
    await killedAfter('fs.writeFileSync', 1, source);
    await expect.poll(() => readdirSync(root)).toEqual(['a.txt']);
  });

  test('while it saves a key leaves no draft that holds it', async () => {
    const home = scratch();
    const source = `import { openSecrets } from 'src/serving/secrets.ts';
      await openSecrets('${home}', null).set('key', 'value');`;
    await killedAfter('fs.writeFileSync', 1, source);
    await expect.poll(() => readdirSync(home)).toEqual([]);
  });

  test('after starting a child leaves no process', async () => {
    const seconds = uniqueSeconds();
    const source = `import { runProcess } from 'src/system/processes/run.ts';
      await runProcess({ command: ['sleep', '${seconds}'], cwd: '/', seconds: 300 });`;
    await killedAfter('child_process.spawn', 1, source);
    await expect.poll(() => marked(seconds)).toEqual([]);
  });

  test('is tidied up after, though it told the watchdog more than a pipe holds', async () => {
    const root = scratch();
    const source = `import { onDeath } from 'src/system/processes/watchdog.ts';
      onDeath([':', 'x'.repeat(300_000)]);
      ${hold(root)}`;
    await killedAfter('fs.mkdirSync', 1, source);
    await expect.poll(() => readdirSync(root)).toEqual([]);
  });
});
