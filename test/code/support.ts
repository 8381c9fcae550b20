import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished, type TestContext, vi } from 'vitest';
import which from 'which';
import { CACHE } from '../../bin/suitable-node.js';
import { needSandbox } from '../commands/processes.ts';
import { repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { say, scriptedModel } from '../support/model.ts';

/** rustup's stub is on the PATH even where the server is not. */
const onPath = (name) => (spawnSync(name, ['--version']).status === 0 ? which.sync(name) : '');

const SERVERS = join(CACHE, 'language-servers');
const PROGRAMS = {
  'TypeScript 7': join(import.meta.dirname, '../../node_modules/.bin/tsc'),
  'TypeScript 6': join(SERVERS, 'typescript/node_modules/.bin/typescript-language-server'),
  pyright: join(SERVERS, 'python/node_modules/.bin/pyright-langserver'),
  gopls: join(SERVERS, 'go/bin/gopls'),
  'rust-analyzer': onPath('rust-analyzer'),
  clangd: onPath('clangd'),
};

/** Puts a real server first on the PATH, or skips the test. */
export async function needServer(context: TestContext, name: keyof typeof PROGRAMS) {
  context.skip(!existsSync(PROGRAMS[name]), `needs ${name}, which npm test installs`);
  await needSandbox(context);
  vi.stubEnv('PATH', join(PROGRAMS[name], '..') + delimiter + process.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A chat in a new repository. `make` has the model send one reply in a task of its own, and gives its calls' results. */
export async function chatOn(files, { access = 'write', settings = {}, context = undefined } = {}) {
  const folder = typeof files === 'string' ? files : repository(files);
  const replies = [];
  const model = await scriptedModel(() => replies.shift() ?? say('Done.'), { context });
  const junior = openJunior(model, { unattended: true, settings });
  const chat = junior.chat(folder, access);
  async function make(...next) {
    const before = chat.events('tool.finished').length;
    replies.push(...next);
    const { pause } = await chat.work('Go on.');
    if (pause) throw new Error(`${pause.message} ${pause.detail}`);
    return chat
      .events('tool.finished')
      .slice(before)
      .map(({ result }) => result.text);
  }
  return {
    folder,
    junior,
    model,
    chat,
    replies,
    make,
    one: async (reply) => (await make(reply))[0],
    notices: () =>
      chat
        .events('notice.raised')
        .map(({ text }) => text)
        .filter((text) => /language server/.test(text)),
  };
}
