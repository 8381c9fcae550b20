import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { zipSync } from 'fflate';
import { create } from 'tar';
import { describe, expect, test } from 'vitest';
import { downloadAll } from '../../src/serving/download.ts';
import { diagnose } from '../../src/serving/llama/process.ts';
import { findBuilds, targetsFor, unpack } from '../../src/serving/llama/release.ts';
import { findProgram } from '../../src/system/processes/program.ts';
import { scratch } from '../support/folders.ts';
import { fileServer, sha256 } from './support/hub.ts';
import { machineWith, noShell, servingOn, standInLlama } from './support/machine.ts';
import { quiet, tinyGguf } from './support/tiny-model.ts';

/** The makers' releases: the latest only points at the one that holds `archives`. */
async function releases(archives: Record<string, Uint8Array>) {
  const site = await fileServer({ '/nightly-tag.txt': 'b9\n' });
  const asset = (name: string, content: Uint8Array | string) => {
    site.files[`/${name}`] = content;
    return {
      name,
      size: content.length,
      digest: `sha256:${sha256(content)}`,
      browser_download_url: `${site.url}/${name}`,
    };
  };
  site.files['/latest'] = JSON.stringify({ assets: [asset('nightly-tag.txt', 'b9\n')] });
  site.files['/tags/b9'] = JSON.stringify({ assets: Object.entries(archives).map((entry) => asset(...entry)) });
  return site;
}

async function archiveOf(program: string) {
  const cwd = scratch({ 'llama-b9/llama-server': program, 'llama-b9/libggml.so.1': '' });
  chmodSync(join(cwd, 'llama-b9/llama-server'), 0o755);
  symlinkSync('libggml.so.1', join(cwd, 'llama-b9/libggml.so'));
  await create({ cwd, gzip: true, file: join(cwd, 'archive') }, ['llama-b9']);
  return readFileSync(join(cwd, 'archive'));
}

async function releaseOf(program: string) {
  const [target] = targetsFor(process.platform, process.arch, { gpus: [] });
  return releases({ [`llama-b9-bin-${target}.tar.gz`]: await archiveOf(program) });
}

const nvidia = (driver: string, compute = 8.9) => ({ driver, gpus: [{ compute }] });

const local = async () => ({ kind: 'llama.cpp' as const, model: await tinyGguf(), flags: [] });

test('a Windows machine with an NVIDIA card gets the CUDA build, and its runtime beside it', async () => {
  const zip = (name: string) => zipSync({ [name]: new Uint8Array(1) });
  const site = await releases({
    'llama-b9-bin-win-cpu-x64.zip': zip('cpu.exe'),
    'cudart-llama-bin-win-cuda-12.4-x64.zip': zip('bin/cudart.dll'),
    'llama-b9-bin-win-cuda-12.4-x64.zip': zip('llama-server.exe'),
  });
  const [{ archives }] = await findBuilds(site.url, targetsFor('win32', 'x64', nvidia('580.1')));
  const folder = scratch();
  await downloadAll(archives, folder, quiet);
  expect(readdirSync(await unpack(archives, folder))).toEqual(['cudart.dll', 'llama-server.exe']);
});

test.each([
  ['a recent driver', nvidia('580.65'), ['cuda-13', 'cuda-12', 'vulkan', 'cpu']],
  ['an older driver', nvidia('575.57'), ['cuda-12', 'vulkan', 'cpu']],
  ['a card before Turing', nvidia('580.65', 6.1), ['cuda-12', 'vulkan', 'cpu']],
  ['no NVIDIA card', { gpus: [] }, ['vulkan', 'cpu']],
])('the builds for %s come in order of speed', (_, cards, kinds) => {
  expect(targetsFor('win32', 'x64', cards).map((target) => /^win-([a-z]+(-1\d)?)/.exec(target)?.[1])).toEqual(kinds);
});

test.each([
  [0xc0000135, 'needs a library'],
  [0xc0000005, 'needs a library'],
  [0xc000001d, 'does not run on this machine'],
])('the silent exit code %i of Windows is explained', (code, cause) => {
  const server = { choice: { kind: 'llama.cpp' as const, model: 'a/b', flags: [] }, context: 8_192 };
  expect(diagnose(server, '', code).cause).toContain(cause);
});

describe.skipIf(noShell)('finding llama-server, as a stand-in that needs a shell', () => {
  test('one that only the current folder leads to is not taken', async () => {
    const { PATH } = machineWith();
    expect(findProgram('llama-server', relative('.', PATH))).toBeUndefined();
    expect(findProgram('llama-server', `"${PATH}"`)).toBe(join(PATH, 'llama-server'));
  });

  test('the makers’ archive is announced, then installed once', async () => {
    const site = await releaseOf(standInLlama);
    const { serving, ask, home } = servingOn(machineWith({}, { JUNIOR_LLAMA_RELEASES: site.url }));
    const choice = await local();
    expect(await ask['models/outlook']({ choice })).toMatchObject({ downloads: [{ what: 'llama-server' }] });

    await serving.start(choice);
    expect(existsSync(join(home, 'llama/release/libggml.so'))).toBe(true);
    expect(await ask['models/outlook']({ choice })).toMatchObject({ downloads: [] });
  });

  test.skipIf(process.platform !== 'linux')(
    'a build that needs a newer glibc, or finds no GPU, gives way to the next',
    async () => {
      const named = (kind: string) => `llama-b9-bin-ubuntu-${kind}-${process.arch}.tar.gz`;
      const site = await releases({
        [named('cuda-13.5')]: await archiveOf('#!/bin/sh\necho "version GLIBC_2.38 not found" >&2; exit 1\n'),
        [named('cuda-12.8')]: await archiveOf(standInLlama),
        [named('vulkan')]: await archiveOf(`${standInLlama}# Vulkan\n`),
      });
      const card = { 'nvidia-smi': '#!/bin/sh\necho "0, Card, 24000, 24000, 8.9, 580.1"' };
      const { serving, home } = servingOn(machineWith(card, { JUNIOR_LLAMA_RELEASES: site.url }));
      await serving.start(await local());
      expect(readFileSync(join(home, 'llama/release/llama-server'), 'utf8')).toContain('# Vulkan');
      expect(existsSync(join(home, 'llama/release.part'))).toBe(false);
    },
  );

  test('a server that does not know the model offers its update, and a broken update leaves the one that works', async () => {
    const old = `#!/bin/sh\ncase "$1" in --version|--list-devices) exit 0;; esac\necho "unknown model architecture: 'new'"; exit 1\n`;
    const env = machineWith({}, { JUNIOR_LLAMA_RELEASES: (await releaseOf(old)).url });
    const { serving, ask } = servingOn(env);
    const choice = await local();
    await expect(serving.start(choice)).rejects.toThrow('does not know “new” models');
    expect(serving.now().failure.fixes[0]).toMatchObject({ action: 'start', choice, update: true });

    env.JUNIOR_LLAMA_RELEASES = (await releaseOf(standInLlama)).url;
    expect(await ask['models/outlook']({ choice, update: true })).toMatchObject({
      downloads: [{ what: 'llama-server' }],
    });
    await serving.start(choice, { update: true });

    env.JUNIOR_LLAMA_RELEASES = (await releaseOf('#!/bin/sh\nexit 127\n')).url;
    await expect(serving.start(choice, { update: true })).rejects.toThrow('could not be installed');
    await serving.start(choice);
    expect(serving.now().state).toBe('ready');
  });

  test('one that the user installed is not Junior’s to update', async () => {
    const outlook = await servingOn(machineWith()).ask['models/outlook']({ choice: await local(), update: true });
    expect(outlook.failure.cause).toContain('Junior did not install');
  });

  test('when that build does not run here, conda-forge’s is installed, and is said to be slow', async () => {
    const site = await releaseOf('#!/bin/sh\nexit 127\n');
    const program = join(machineWith().PATH, 'llama-server');
    const micromamba = `#!/bin/sh\n/bin/mkdir -p "$4/bin" && /bin/cp '${program}' "$4/bin"\n`;
    const { serving, ask } = servingOn(machineWith({ micromamba }, { JUNIOR_LLAMA_RELEASES: site.url }));
    await serving.start(await local());
    expect(serving.now().state).toBe('ready');
    const { speed } = await ask['models/status']({});
    expect(speed.note).toEqual(process.arch === 'x64' ? expect.stringContaining('several times slower') : undefined);
  });

  test('with no way to get it, the fix is to give its path, as a file or a folder', async () => {
    const { ask } = servingOn(machineWith({}, { JUNIOR_LLAMA_RELEASES: (await fileServer()).url }));
    const choice = await local();
    const outlookWith = async (llamaServer: string) => {
      await ask['models/prefer']({ keepRunning: false, llamaServer });
      return ask['models/outlook']({ choice });
    };
    const folder = machineWith().PATH;

    expect(await outlookWith('')).toMatchObject({ failure: { fixes: [{ action: 'program' }, { action: 'link' }] } });
    await expect(outlookWith(join(folder, 'typo'))).rejects.toThrow(/no program at .*typo/);
    expect(await outlookWith(folder)).toMatchObject({ downloads: [] });
    expect(await outlookWith(join(folder, 'llama-server'))).toMatchObject({ downloads: [] });
  });
});
