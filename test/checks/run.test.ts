import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { runSensor } from '../../src/checks/run.ts';
import { openStore } from '../../src/store/store.ts';
import { openPlace } from '../../src/workspace/place.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { put, scratch } from '../support/folders.ts';
import { missing } from './projects.ts';

function site() {
  const root = scratch();
  const store = openStore(scratch());
  const place = openPlace(openWorkspace(root, store.blobs, Infinity), store);
  onTestFinished(() => place.close().then(store.close));
  return { root, place, allowances: { hosts: [] }, trusts: (command: string) => command === 'touch accepted' };
}

const sensor = (command: string, seconds?: number) => ({ name: 'probe', level: 'step', command, seconds }) as const;

test('with no sandbox, only a command that the user accepted runs', async () => {
  const real = site();
  const shell = { ...real.place.shell, sandbox: async () => ({ available: false, why: 'Install one.' }) };
  const bare = { ...real, place: { ...real.place, shell } };
  expect(await runSensor(bare, sensor('touch cloned'), [])).toMatchObject({ verdict: 'unable' });
  expect(await runSensor(bare, sensor('touch accepted'), [])).toMatchObject({ verdict: 'passed' });
  expect(readdirSync(real.root)).toEqual(['accepted']);
});

test('a sensor that hangs, or fails in silence, still says why', async () => {
  const here = site();
  expect((await runSensor(here, sensor('sleep 600', 1), [])).lines).toEqual(['error: probe did not finish in 1 s']);
  expect((await runSensor(here, sensor('exit 3'), [])).lines).toEqual(['probe ended with exit code 3 and no message']);
});

test('thousands of files all reach a sensor', async () => {
  const paths = Array.from({ length: 1_200 }, (_, index) => `a folder/file ${index}.txt`);
  const { lines } = await runSensor(site(), sensor("printf '%s\\n' {files}"), paths);
  expect(lines).toEqual(paths.map((path) => `./${path}`));
});

test.for([
  {
    tool: 'go version',
    files: {
      'go.mod': 'module a\n\ngo 1.18\n\nrequire lib.test/b v1.0.0\n',
      'go.sum': ['', '/go.mod'].map((part) => `lib.test/b v1.0.0${part} h1:${'A'.repeat(43)}=\n`).join(''),
      'a.go': 'package a\n\nimport _ "lib.test/b"\n',
    },
    command: (url: string) => `GOPROXY=${url} go vet ./...`,
  },
  {
    tool: 'cargo --version',
    files: {
      'Cargo.toml': '[package]\nname = "a"\n[dependencies]\nb = { version = "1", registry = "own" }\n',
      'src/lib.rs': '',
    },
    command: (url: string) => `CARGO_NET_RETRY=0 CARGO_REGISTRIES_OWN_INDEX=sparse+${url}/ cargo check --quiet`,
  },
])('dependencies that the sandbox kept out are not a fault in the code ($tool)', async (project, { skip }) => {
  skip(missing(project.tool) !== undefined, `"${project.tool}" does not run`);
  const registry = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void registry.close());
  await once(registry, 'listening');
  const host = `localhost:${(registry.address() as AddressInfo).port}`;
  const here = site();
  put(here.root, project.files);
  expect(await runSensor(here, sensor(project.command(`http://${host}`)), [])).toMatchObject({
    verdict: 'unable',
    lines: [expect.stringContaining(host)],
  });
});
