import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { quote } from 'shell-quote';
import { expect, onTestFinished, vi } from 'vitest';
import { BIN, type commandLine, jsonLines } from '../support/cli.ts';

const MODULES = join(import.meta.dirname, '../../node_modules');
const { $defs } = JSON.parse(readFileSync(join(MODULES, '@agentclientprotocol/sdk/schema/v1/schema.json'), 'utf8'));
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $defs }, 'acp');

/** Checks each message of a conversation against the schema of its own method, since the whole schema takes anything. */
export function expectValid(messages) {
  const asked = new Map();
  for (const { id, method, params, result, error } of messages) {
    if (method && id !== undefined) asked.set(id, [...(asked.get(id) ?? []), method]);
    const about = method ?? asked.get(id)?.pop();
    const ending = method ? /(Request|Notification)$/ : /Response$/;
    const name = error
      ? 'Error'
      : Object.keys($defs).find((key) => $defs[key]['x-method'] === about && ending.test(key));
    expect(
      ajv.validate(`acp#/$defs/${name}`, error ?? params ?? result),
      `${name}: ${JSON.stringify(params ?? result)}`,
    ).toBe(true);
  }
}

export const updatesIn = (messages, kind: string) =>
  messages.flatMap(({ params }) => (params?.update?.sessionUpdate === kind ? params.update : []));

export const textIn = (messages, kind = 'agent_message_chunk') =>
  updatesIn(messages, kind)
    .map(({ content }) => content.text ?? '')
    .join('');

type Cli = ReturnType<typeof commandLine>;
const environmentOf = ({ home, userHome }: Cli) => ({
  ...process.env,
  JUNIOR_HOME: home,
  HOME: userHome,
  USERPROFILE: userHome,
});

/** The real `acpx` client, for one prompt. */
export async function acpx(cli: Cli, baseUrl: string, folder: string, args: string[]) {
  const agent = quote([process.execPath, BIN, 'acp', '--base-url', baseUrl]);
  const words = [join(MODULES, 'acpx/dist/cli.js'), '--cwd', folder, '--agent', agent, '--format', 'json', ...args];
  const child = spawn(process.execPath, words, { env: environmentOf(cli), stdio: ['ignore', 'pipe', 'inherit'] });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [output, [code]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  const messages = jsonLines(output);
  expectValid(messages);
  return { code, messages };
}

/** An editor that a test moves by hand. */
export async function editor(cli: Cli, baseUrl: string, clientCapabilities = {}) {
  const child = spawn(process.execPath, [BIN, 'acp', '--base-url', baseUrl], {
    env: environmentOf(cli),
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const [all, got] = [[], []];
  onTestFinished(() => {
    child.kill('SIGKILL');
    expectValid(all);
  });
  createInterface(child.stdout).on('line', (line) => {
    for (const list of [all, got]) list.push(JSON.parse(line));
  });
  function send(message: object) {
    all.push(message);
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }
  const until = (fits) => vi.waitUntil(() => got.find(fits), { timeout: 60_000, interval: 10 });
  const answered = new Set();
  let count = 0;
  async function request(method: string, params: object) {
    const id = `editor-${++count}`;
    send({ id, method, params });
    const { result, error } = await until((message) => message.id === id);
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }
  /** The next request of the agent's. */
  async function asked() {
    const { id, params } = await until(
      (message) => message.method && message.id !== undefined && !answered.has(message.id),
    );
    answered.add(id);
    const answer = (result: object) => send({ id, result });
    return { ...params, answer, choose: (optionId: string) => answer({ outcome: { outcome: 'selected', optionId } }) };
  }
  async function session(cwd: string, mcpServers = []) {
    const { sessionId, ...settings } = await request('session/new', { cwd, mcpServers });
    return { sessionId, settings, prompt: promptIn(sessionId) };
  }
  const promptIn =
    (sessionId: string) =>
    async (...blocks) => {
      const prompt = blocks.map((block) => (typeof block === 'string' ? { type: 'text', text: block } : block));
      return (await request('session/prompt', { sessionId, prompt })).stopReason;
    };
  await request('initialize', { protocolVersion: 1, clientCapabilities });
  return { child, got, send, until, request, asked, session, promptIn };
}
