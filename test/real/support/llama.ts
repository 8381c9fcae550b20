import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import which from 'which';
import { readHardware } from '../../../src/serving/hardware.ts';
import { findProgram, installProgram } from '../../../src/serving/llama/program.ts';
import { machineWith, never, servingOn } from '../../serving/support/machine.ts';
import { cache, realGguf } from '../weights.ts';

/** The one on the PATH, or else one that Junior installs into the cache: conda-forge's where it can be had. */
async function realProgram(env: NodeJS.ProcessEnv) {
  const releases = which.sync('micromamba', { nothrow: true }) ? 'off' : undefined;
  const places = { folder: join(cache, 'llama'), env: { ...env, JUNIOR_LLAMA_RELEASES: releases }, setting: '' };
  mkdirSync(places.folder, { recursive: true });
  const hardware = await readHardware(cache, env);
  const launch = { hardware, key: '', hubToken: undefined, keep: false, signal: never, onProgress() {} };
  return (await findProgram(places)) ?? installProgram(places, launch);
}

/** The starter model on real llama-server, started and self-tested by Junior. It stops when the test ends. */
export async function realLlama(flags: string[] = []) {
  const env = { ...process.env, DOCKER_HOST: machineWith({}).DOCKER_HOST };
  const { serving, ask } = servingOn(env);
  await ask['models/prefer']({ keepRunning: false, llamaServer: await realProgram(env) });
  await serving.start({ kind: 'llama.cpp', model: await realGguf(), flags });
  const { selfTest } = await ask['models/status']({});
  return { ask, selfTest, endpoint: await serving.endpoint(never) };
}
