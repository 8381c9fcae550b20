import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { approvalOf, planText } from '../../src/cli/talk/plan-text.ts';
import { EVERYTHING, entry, listOf } from '../commands/servers.ts';
import { commandLine } from '../support/cli.ts';
import { read, repository, scratch } from '../support/folders.ts';
import { imagesSent, png } from '../support/images.ts';
import { call, hang, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { KEYS, noTerminal, talking } from './terminal.ts';

const EDIT = call('edit_file', { path: 'a.txt', old_string: 'hello', new_string: 'привет 你好' });
const COLOUR = /\[(3\d|9\d)m/;

async function setUp(script, flags: string[] = [], env = {}) {
  const [model, cli] = [await scriptedModel(script), commandLine()];
  const folder = repository({
    'a.txt': 'hello\n',
    'src/данные.py': 'x = 1\n',
    '.junior/commands/greet.md': 'Greet $1.',
  });
  await cli.run(['config', 'review', 'false']);
  return { model, cli, folder, ...(await talking(cli, folder, ['--base-url', model.baseUrl, ...flags], env)) };
}

describe.skipIf(noTerminal)('in a terminal (needs Linux and `script`)', () => {
  test('a plan is edited, its diff shown in colour, its step approved, and the task rewound', async () => {
    const plan = call('plan', { steps: ['Change the greeting.'] });
    const { model, folder, send, type, see, text, raw } = await setUp([
      plan,
      EDIT,
      say('Изменено.'),
      say('**Готово**, 完成了。'),
    ]);
    send('Поздоровайся 请用中文');
    await see('Approve the plan?');
    type(KEYS.enter);
    send('e');
    await see('Edit the plan: a step');
    type(` Бережно.${KEYS.line}Done when: grep -q привет a.txt${KEYS.enter}`);
    await see('Step 1 is ready. Continue?');
    expect(model.requests[1].body.messages.at(-1).content).toContain('1. Change the greeting. Бережно.');
    expect(text()).toContain('-hello\n+привет 你好');
    expect(raw()).toContain('\x1b[32m+привет');
    type(`${KEYS.down}${KEYS.enter}`);
    await see(/Готово, 完成了。.*Verified\./s);
    await see(/write access · scripted · \S+ of 131k/);

    send('/rewind');
    await see('Go back to where?');
    send('2');
    await see('Rewind?');
    expect(read(folder, 'a.txt')).toBe('привет 你好\n');
    send('да');
    await see('Rewound.');
    expect(read(folder, 'a.txt')).toBe('hello\n');
    type(KEYS.ctrlD);
    await see(/To go on: junior talk --chat \w+\nexit 0, restored/);
    expect(text().match(/Готово/g)).toHaveLength(1);
  });

  test('Ctrl+C clears a plan that is being edited, and what is typed next is the plan', async () => {
    const { model, send, type, see } = await setUp([call('plan', { steps: ['Change it.'] }), EDIT, say('Changed.')]);
    send('Greet');
    await see('Approve the plan?');
    send('e');
    await see('Edit the plan: a step');
    type(KEYS.ctrlC);
    send('Greet in Russian.');
    await see('Step 1 is ready. Continue?');
    expect(model.requests[1].body.messages.at(-1).content).toContain('1. Greet in Russian.');
  });

  test('a model that only says that it made a change is followed by what Junior saw', async () => {
    const { send, see } = await setUp([say('Added the milk.')]);
    send('Add milk');
    await see(/Added the milk\.\s+Answered\. No plan was made, and no file was changed\./);
  });

  test('“always” is asked once, and NO_COLOR leaves no colour', async () => {
    const write = (path: string) => call('write_file', { path, content: 'x\n' });
    const { folder, send, see, raw } = await setUp(
      [write('b.txt'), write('c.txt'), say('Both `done`.')],
      ['--no-plan'],
      { NO_COLOR: '1' },
    );
    send('Write two.');
    await see('a  Always allow');
    send('a');
    await see('Both done.');
    expect([read(folder, 'b.txt'), read(folder, 'c.txt')]).toEqual(['x\n', 'x\n']);
    expect(raw()).not.toMatch(COLOUR);
  });

  test('a reply streams, Esc interrupts it, and nothing in it reaches the terminal as a command', async () => {
    const { model, send, type, see, raw } = await setUp([
      hang(say('First words \x1b[2J\x1b]0;owned\x07 &#27;[2J')),
      say('Whole.'),
    ]);
    send('Talk.');
    await see(/First words ␛\[2J.*Esc interrupts/s);
    type(KEYS.escape);
    await see('Paused. Type');
    await vi.waitUntil(() => model.requests[0].aborted);
    send('continue');
    await see('Whole.');
    expect(['\x1b[2J', '\x1b]0;owned'].filter((code) => raw().includes(code))).toEqual([]);
  });

  test('the editor completes, takes several lines, a long paste and a dropped image, and remembers', async () => {
    const { model, cli, folder, type, paste, see, send } = await setUp(() => say(`Answer ${model.requests.length}.`));
    type('/gre');
    await see(/\/greet\s+Greet \$1/);
    type(`${KEYS.tab}@дан`);
    await see('src/данные.py');
    type(KEYS.tab);
    await see('/greet @src/данные.py');
    type(KEYS.enter);
    await see('Answer 1.');
    expect(lastTold(model)).toMatch(/Greet @src\/данные\.py\..*x = 1/s);

    const log = Array.from({ length: 40 }, (_, at) => `строка ${at}`).join('\n');
    type(`one${KEYS.line}two `);
    paste(log);
    type(KEYS.enter);
    await see('Answer 2.');
    expect(lastTold(model)).toContain(`one\ntwo ${log}`);

    send(`What is '${join(scratch({ 'my shot.png': png() }), 'my shot.png')}' about?`);
    await see('Answer 3.');
    expect(imagesSent(model.requests[2].body)).toHaveLength(1);
    send('/gret');
    await see(/The nearest is \/greet.*───\n\/gret/s);
    type(KEYS.ctrlC);
    type(KEYS.ctrlD);
    await see('exit 0');

    const [{ chat }] = (await cli.run(['list', '--json'])).json();
    const again = await talking(cli, folder, ['--chat', chat]);
    await again.see(/> \/greet.*Answer 1.*Answer 3/s);
    again.type(KEYS.up);
    await again.see(/───\nWhat is/);
  });

  test('the scrollback survives a long reply and resizes, with each line once', async () => {
    const lines = Array.from({ length: 60 }, (_, at) => `- 第${at}行 line`).join('\n');
    const { send, see, text, resize, raw, type } = await setUp([
      { ...say(lines), pieceSize: 40, pieceMs: 60 },
      say('Narrow now.'),
    ]);
    send('List.');
    await see('第25行');
    resize(60, 14);
    await see(/第0行.*第59行.*scripted/s);
    resize(30, 24);
    send('Again.');
    await see('Narrow now.');
    type(KEYS.ctrlD);
    await see('exit 0, restored');
    expect(text()).toMatch(/^earlier output\nJunior, in/);
    expect(text().match(/第[0-5]行|第5\d行|Narrow now/g)).toHaveLength(17);
    expect(raw()).not.toContain('\x1b[3J');
  });

  test.for(['SIGTERM', 'SIGHUP'])(
    '%s restores the terminal, keeps what was typed, and leaves the task to be resumed',
    async (signal) => {
      const { model, cli, send, type, see, pid, screen } = await setUp([hang(), say('Resumed.')]);
      send('Talk.');
      await vi.waitUntil(() => model.requests.length === 1, 30_000);
      type('half a thought');
      await see('half a thought');
      process.kill(pid(), signal);
      await see(/Not sent:\nhalf a thought.*restored/s);
      expect(screen.modes.bracketedPasteMode).toBe(false);
      const [{ chat }] = (await cli.run(['list', '--json'])).json();
      expect((await cli.run(['resume', chat])).stdout).toBe('Resumed.\n');
    },
  );

  test('a task that junior run left waiting is finished here', async () => {
    const model = await scriptedModel([
      call('ask_user', { question: 'Which port?', options: ['8080', '1'] }),
      say('Port taken.'),
    ]);
    const [cli, folder] = [commandLine(), repository()];
    expect((await cli.run(['run', 'Serve it.', '--base-url', model.baseUrl], folder)).code).toBe(3);
    const [{ chat }] = (await cli.run(['list', '--json'])).json();
    const { see, send } = await talking(cli, folder, ['--chat', chat]);
    await see('Which port?');
    send('1');
    await see('Port taken.');
    expect(lastTold(model)).not.toContain('8080');
  });

  test('an MCP server’s form is asked a field at a time', async () => {
    const { model, cli, send, see, type } = await setUp(
      [call('mcp__all__trigger-elicitation-request'), say('Cancelled.')],
      ['--no-plan'],
    );
    await cli.run([
      'servers',
      'import',
      join(scratch({ 'list.json': listOf({ all: entry([EVERYTHING]) }) }), 'list.json'),
    ]);
    send('Ask me.');
    await see('y  Allow');
    send('y');
    await see('Answer it?');
    send('y');
    await see('Type it, then Enter');
    type(KEYS.enter);
    await see('is needed');
    type(KEYS.escape);
    await see('Cancelled.');
    expect(lastTold(model)).toMatch(/cancel/i);
  });
});

test('with no terminal it points to junior run', async () => {
  expect(await commandLine().run(['talk'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('use "junior run"'),
  });
});

test('a plan that is not edited is approved as it was', async () => {
  const line = fc.stringMatching(/^[a-z0-9я][a-z0-9я .:)*-]{0,20}[a-z]$/);
  await fc.assert(
    fc.property(fc.array(line, { minLength: 1 }), fc.array(line, { maxLength: 3 }), (steps, goal) => {
      expect(approvalOf(planText({ steps, goal }))).toEqual({ verdict: 'approve', steps, goal });
    }),
    { seed: 3 },
  );
  expect(() => approvalOf('Done when: true')).toThrow('at least one step');
});
