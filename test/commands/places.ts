import { chmodSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished, type TestContext, vi } from 'vitest';
import { findProgram } from '../../src/system/processes/program.ts';
import type { ShellRun } from '../../src/system/processes/shell.ts';
import { canOverlay } from '../../src/system/sandbox/overlays.ts';
import { copyPlace, openPlace, type Place } from '../../src/workspace/place.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { put, scratch } from '../support/folders.ts';
import { storage } from '../support/storage.ts';

/** A place whose commands run with a time limit that no test meets. */
export function placeIn(root: string) {
  const { home, blobs } = storage();
  let copies = 0;
  function driven(place: Place) {
    onTestFinished(place.close);
    const run = (command: string, more: Partial<ShellRun> = {}) =>
      place.shell.run(command, { seconds: 200, merged: true, ...more });
    return {
      ...place,
      root: place.workspace.root,
      home,
      run,
      print: async (command: string, more: Partial<ShellRun> = {}) => (await run(command, more)).output.trim(),
      copy: async () => driven(await copyPlace(place, `copy-${copies++}`, () => ({}), { home, temporary: true })),
    };
  }
  return driven(openPlace(openWorkspace(root, blobs), { home }));
}

/** Writes shell scripts that can be run. */
export function programs(folder: string, scripts: Record<string, string>) {
  for (const [path, script] of Object.entries(scripts)) {
    put(folder, { [path]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(folder, path), 0o755);
  }
  return folder;
}

/** A home folder for this test, with none of the variables that would lead a tool to the real one. */
export function userHome(files: Record<string, string> = {}) {
  const home = scratch(files);
  const leading = /^(npm_|XDG_|GO|CARGO_HOME|PIP_|UV_|POETRY_|CONDA|MAMBA|VIRTUAL_ENV|NVM_|SDKMAN_|MAVEN_|COMPOSER)/i;
  for (const name of Object.keys(process.env)) if (leading.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv('RUSTUP_HOME', process.env.RUSTUP_HOME ?? join(process.env.HOME ?? '', '.rustup'));
  vi.stubEnv('HOME', home);
  return home;
}

/** With `false`, bubblewrap refuses overlays, as it does before version 0.11. */
export async function overlays(wanted: boolean, { skip }: TestContext) {
  if (wanted) return skip(!(await canOverlay(scratch())), 'this machine has no overlays: they need bubblewrap 0.11');
  const real = findProgram('bwrap', process.env.PATH);
  if (!real) return;
  const old = programs(scratch(), { bwrap: `case "$*" in *--overlay-src*) exit 1;; esac; exec ${real} "$@"` });
  // Junior prefers the program in /usr/bin, where that is on the PATH by this name.
  const rest = process.env.PATH?.split(delimiter).map((folder) => (folder === '/usr/bin' ? '/usr/bin/' : folder));
  vi.stubEnv('PATH', [old, ...(rest ?? [])].join(delimiter));
}

export function need({ skip }: TestContext, ...names: string[]) {
  for (const name of names) skip(!findProgram(name, process.env.PATH), `${name} is not installed`);
}
