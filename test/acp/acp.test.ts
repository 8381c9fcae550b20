import { once } from 'node:events';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { EVERYTHING } from '../commands/servers.ts';
import { commandLine } from '../support/cli.ts';
import { put, read, repository } from '../support/folders.ts';
import { imagesSent, png } from '../support/images.ts';
import { call, hang, refuse, say, scriptedModel, think } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { acpx, editor, textIn, updatesIn } from './support.ts';

const PLAN = call('plan', { steps: ['Greet in Russian.'] });
const EDIT = call('edit_file', { path: 'a.txt', old_string: 'hello', new_string: 'привет' });
const TASK = () => [
  { ...think('A small change.', call('read_file', { path: 'a.txt' })), pieceSize: 3, pieceMs: 30 },
  PLAN,
  EDIT,
  say('Changed.'),
  { ...say('It now says привет, 你好.'), pieceSize: 3, pieceMs: 40 },
];

async function setUp(script, capabilities?: object, files = {}) {
  const [model, cli, folder] = [
    await scriptedModel(script),
    commandLine(),
    repository({ 'a.txt': 'hello\n', ...files }),
  ];
  await cli.run(['config', 'review', 'false']);
  const connect = () => editor(cli, model.baseUrl, capabilities);
  return { model, cli, folder, connect };
}

describe('with the acpx client', () => {
  test('a task shows its thoughts, plan, calls, diff and result', async () => {
    const { model, cli, folder } = await setUp(TASK());
    const { code, messages } = await acpx(cli, model.baseUrl, folder, ['--approve-all', 'exec', 'Greet.']);
    expect([code, read(folder, 'a.txt'), messages.at(-1).result]).toEqual([0, 'привет\n', { stopReason: 'end_turn' }]);
    expect(textIn(messages, 'agent_thought_chunk')).toBe('A small change.');
    expect(textIn(messages)).toMatch(
      /^Changed\.\s*It now says привет, 你好\.\n\n```\nchanged a\.txt \(\+1 −1\).*\*\*Unchecked\.\*\*/s,
    );
    expect(updatesIn(messages, 'agent_message_chunk').length).toBeGreaterThan(5);
    expect(updatesIn(messages, 'plan').map(({ entries }) => entries[0].status)).toEqual([
      'pending',
      'in_progress',
      'completed',
    ]);
    const path = join(folder, 'a.txt');
    expect(updatesIn(messages, 'tool_call')).toMatchObject([
      { kind: 'read', locations: [{ path }] },
      { title: 'Approve the plan?' },
      { kind: 'edit', content: [{ type: 'diff', path, oldText: 'hello\n', newText: 'привет\n' }] },
      { title: 'Step 1 is ready. Continue?', content: [{ type: 'diff' }, {}] },
    ]);
    expect(updatesIn(messages, 'tool_call_update').map(({ status }) => status)).toEqual(Array(4).fill('completed'));
    expect(updatesIn(messages, 'usage_update').at(-1)).toMatchObject({ size: 131_072 });
  });

  test('a model that only says that it made a change is followed by what Junior saw', async () => {
    const { model, cli, folder } = await setUp([say('Changed.')]);
    const { messages } = await acpx(cli, model.baseUrl, folder, ['exec', 'Greet.']);
    expect(textIn(messages)).toBe('Changed.\n\n**Answered.** No plan was made, and no file was changed.');
  });

  test('a plan that is denied changes nothing', async () => {
    const { model, cli, folder } = await setUp([PLAN]);
    const { code, messages } = await acpx(cli, model.baseUrl, folder, ['--deny-all', 'exec', 'Greet.']);
    expect([code, read(folder, 'a.txt'), textIn(messages)]).toEqual([5, 'hello\n', 'The task was ended.']);
  });
});

test('a plan is revised in words, a write is always allowed, and a step is undone', async () => {
  const { model, folder, connect } = await setUp([PLAN, PLAN, EDIT, say('Changed.')]);
  const { session, request, asked, got } = await connect();
  const { sessionId, prompt, settings } = await session(folder);
  expect(settings.modes.currentModeId).toBe('steps');
  await request('session/set_mode', { sessionId, modeId: 'writes' });
  expect(updatesIn(got, 'config_option_update').at(-1).configOptions[0].currentValue).toBe('writes');
  const first = prompt('Greet.');
  (await asked()).choose('changes');
  expect(await first).toBe('end_turn');

  const second = prompt('Be polite.');
  (await asked()).choose('y');
  expect(model.requests[1].body.messages.at(-1).content).toContain('Be polite.');
  const write = await asked();
  expect([write.toolCall.content[0].type, write.options.map(({ kind }) => kind)]).toEqual([
    'diff',
    ['allow_once', 'allow_always', 'reject_once'],
  ]);
  expect(read(folder, 'a.txt')).toBe('hello\n');
  write.choose('a');
  const step = await asked();
  expect(read(folder, 'a.txt')).toBe('привет\n');
  step.choose('u');
  expect([await second, read(folder, 'a.txt')]).toEqual(['end_turn', 'hello\n']);
});

test('the read-only mode refuses a write, and leaving it allows one', async () => {
  const { folder, connect } = await setUp([EDIT, say('I may not.'), EDIT, say('Changed.')]);
  const { session, request } = await connect();
  const { sessionId, prompt } = await session(folder);
  await request('session/set_config_option', { sessionId, configId: 'mode', value: 'read' });
  await prompt('Greet.');
  expect(read(folder, 'a.txt')).toBe('hello\n');
  await request('session/set_mode', { sessionId, modeId: 'direct' });
  await prompt('Greet.');
  expect(read(folder, 'a.txt')).toBe('привет\n');
  await expect(request('session/set_mode', { sessionId, modeId: 'constructor' })).rejects.toMatchObject({
    code: -32_602,
  });
});

test('a cancel ends the turn while the model writes and while a question waits, and the task can go on', async () => {
  const { model, folder, connect } = await setUp([hang(say('Let me')), PLAN]);
  const { session, send, until, asked } = await connect();
  const { sessionId, prompt } = await session(folder);
  const cancel = () => send({ method: 'session/cancel', params: { sessionId } });
  const first = prompt('Greet.');
  await until(({ params }) => params?.update?.content?.text === 'Let me');
  await expect(prompt('And this.')).rejects.toThrow('still working');
  cancel();
  expect(await first).toBe('cancelled');
  await vi.waitUntil(() => model.requests[0].aborted);

  const second = prompt('continue');
  const plan = await asked();
  cancel();
  plan.answer({ outcome: { outcome: 'cancelled' } });
  expect(await second).toBe('cancelled');
  const third = prompt('continue');
  (await asked()).choose('n');
  expect(await third).toBe('end_turn');
});

test.for([{}, { elicitation: { form: {} } }])(
  'the model’s question is answered by a person: %j',
  async (capabilities) => {
    const { model, folder, connect } = await setUp(
      [call('ask_user', { question: 'Which?', options: ['Red', 'Blue'] }), say('Blue it is.')],
      capabilities,
    );
    const { session, asked, got } = await connect();
    const { prompt } = await session(folder);
    const asking = prompt('Paint it.');
    if (capabilities.elicitation) (await asked()).answer({ action: 'accept', content: { answer: '2' } });
    await asking;
    if (!capabilities.elicitation) await prompt('2');
    expect([textIn(got), lastTold(model)]).toEqual([
      expect.stringContaining('Which?\n\n1. Red\n2. Blue'),
      expect.stringContaining('Blue'),
    ]);
    expect(model.remaining()).toBe(0);
  },
);

test('images, embedded context, links and commands reach the model', async () => {
  const { model, folder, connect } = await setUp(
    () => say('Seen.'),
    {},
    { '.claude/commands/explain.md': '---\nargument-hint: WHAT\n---\nExplain $ARGUMENTS' },
  );
  const { session, until, got } = await connect();
  const { prompt } = await session(folder);
  await until(({ params }) => params?.update?.availableCommands);
  expect(updatesIn(got, 'available_commands_update')[0].availableCommands).toContainEqual({
    name: 'explain',
    description: 'Explain $ARGUMENTS',
    input: { hint: 'WHAT' },
  });
  const uri = (name: string) => pathToFileURL(join(folder, name)).href;
  await prompt(
    '/explain',
    { type: 'resource_link', name: 'a.txt', uri: uri('a.txt') },
    { type: 'resource', resource: { uri: `${uri('my notes.md')}#L3:4`, text: 'Unsaved words.' } },
    { type: 'image', mimeType: 'image/png', data: png().toString('base64') },
  );
  const [{ body }] = model.requests;
  expect(imagesSent(body)).toHaveLength(1);
  expect(body.messages[1].content.at(-1).text).toMatch(/Explain @a\.txt my notes\.md:3-4.*Unsaved words\..*hello/s);
  await expect(prompt({ type: 'image', mimeType: 'image/png', data: 'AAAA' })).rejects.toThrow('is not an image');
  await expect(prompt('/explian')).rejects.toThrow('The nearest is /explain');
  await prompt('/model');
  expect(textIn(got)).toContain('scripted (in use)');
});

test('the editor’s MCP servers are used and not stored, and their forms go to the editor', async () => {
  const { model, cli, folder, connect } = await setUp([call('mcp__lent__trigger-elicitation-request'), say('Done.')], {
    elicitation: { form: {} },
  });
  const { session, asked, request } = await connect();
  const { sessionId, prompt } = await session(folder, [
    { name: 'lent', command: process.execPath, args: [EVERYTHING], env: [] },
  ]);
  await request('session/set_mode', { sessionId, modeId: 'direct' });
  const working = prompt('Ask me.');
  (await asked()).choose('y');
  (await asked()).answer({ action: 'accept', content: { name: 'Ada' } });
  await working;
  expect(lastTold(model)).toContain('Name: Ada');
  expect((await cli.run(['servers'], folder)).stdout).not.toContain('lent');
});

test('a bad message gets an error, and the next one an answer', async () => {
  const { folder, connect } = await setUp([refuse(401, 'No key')]);
  const { child, until, request, session } = await connect();
  child.stdin.write(
    '{not json\n{"jsonrpc":"2.0","id":"x","method":"session/new","params":{"cwd":7}}\n{"jsonrpc":"2.0","id":"y","method":"no/such"}\n',
  );
  for (const code of [-32_700, -32_602, -32_601]) await until(({ error }) => error?.code === code);
  await expect(request('session/new', { cwd: 'relative', mcpServers: [] })).rejects.toThrow('absolute');
  await expect(request('session/new', { cwd: join(folder, 'gone'), mcpServers: [] })).rejects.toThrow('gone');
  await expect(request('session/load', { sessionId: 'none', cwd: folder, mcpServers: [] })).rejects.toMatchObject({
    code: -32_002,
  });
  await expect((await session(folder)).prompt('Hello.')).rejects.toThrow('needs an API key');
});

test.skipIf(process.platform === 'win32')('a turn that a signal ends is not reported as finished', async () => {
  const { model, folder, connect } = await setUp([hang()]);
  const { child, session } = await connect();
  const turn = (await session(folder)).prompt('Greet.');
  await vi.waitUntil(() => model.requests.length === 1, 30_000);
  child.kill('SIGINT');
  expect(await turn).toBe('cancelled');
});

test('an editor that vanishes leaves a task that the terminal finishes, while another editor watches', async () => {
  const { model, cli, folder, connect } = await setUp([PLAN, EDIT, hang()]);
  const first = await connect();
  const { sessionId } = await first.session(folder);
  first.send({
    id: 'lost',
    method: 'session/prompt',
    params: { sessionId, prompt: [{ type: 'text', text: 'Greet.' }] },
  });
  (await first.asked()).choose('y');
  await vi.waitUntil(() => model.requests.length === 3, 30_000);
  first.child.stdout.destroy();
  first.child.stdin.end();
  expect((await once(first.child, 'exit'))[0]).toBe(0);

  const { request, got, until, promptIn, asked } = await connect();
  expect((await request('session/list', { cwd: folder })).sessions).toMatchObject([{ sessionId, title: 'Greet.' }]);
  await expect(request('session/load', { sessionId, cwd: repository(), mcpServers: [] })).rejects.toThrow(
    'This chat works in',
  );
  await request('session/load', { sessionId, cwd: folder, mcpServers: [] });
  expect([textIn(got, 'user_message_chunk'), textIn(got)]).toEqual([
    'Greet.',
    expect.stringContaining('Send “continue”'),
  ]);
  expect(updatesIn(got, 'tool_call_update')).toMatchObject([{ status: 'completed', content: [{ type: 'diff' }] }]);

  model.push(say('Changed.'), say('All done.'));
  expect((await cli.run(['resume', sessionId, '--yes'])).code).toBe(0);
  await until(({ params }) => params?.update?.content?.text?.includes('Unchecked'));

  put(folder, { 'b.txt': 'mine' });
  const rewinding = promptIn(sessionId)('/rewind');
  (await asked()).choose('2');
  (await asked()).choose('y');
  await rewinding;
  expect([read(folder, 'a.txt'), read(folder, 'b.txt')]).toEqual(['hello\n', 'mine']);
});
