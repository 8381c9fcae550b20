import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { quote } from 'shell-quote';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BIN, commandLine } from '../support/cli.ts';
import { scratch } from '../support/folders.ts';
import { scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import { call, type Script, say } from '../support/script.ts';

const question = call('ask_user', { question: 'Which database?', options: ['SQLite', 'Postgres'] });

test('a question waits with exit 3, despite --yes, and resume --say answers it', async () => {
  const model = await scriptedModel([question, say('Postgres it is.')]);
  const junior = commandLine();
  const asked = await junior.run(['run', 'Go', '--yes', '--base-url', model.baseUrl], scratch());
  expect([asked.code, asked.stderr]).toEqual([3, expect.stringContaining('Which database?\n1. SQLite\n2. Postgres')]);
  const [, id = ''] = /junior resume (\w+) --say/.exec(asked.stderr) ?? [];
  expect(await junior.run(['resume', id, '--say', '2'])).toMatchObject({ code: 0, stdout: 'Postgres it is.\n' });
  expect(lastTold(model)).toContain('Postgres');
});

test("each step's reply is printed once, and a blocked task exits 3", async () => {
  const model = await scriptedModel([
    call('plan', { steps: ['Count.', 'Weigh.', 'Sell.'] }),
    say('There are 7.'),
    call('finish_step', { summary: 'They weigh 2 kg.' }),
    call('finish_step', { summary: 'No buyer.', blocked: true }),
  ]);
  const { code, stderr } = await commandLine().run(['run', 'Go', '--yes', '--base-url', model.baseUrl], scratch());
  expect([code, stderr.match(/There are 7|They weigh 2 kg|No buyer/g)]).toEqual([
    3,
    ['There are 7', 'They weigh 2 kg', 'No buyer'],
  ]);
});

describe.skipIf(process.platform !== 'linux')('piped input, through bash and `script`', () => {
  /** `line` has `%` for the command. */
  async function piping(line: string, script: Script = [say('Read.')], terminal = false) {
    const model = await scriptedModel(script);
    const whole = line.replace('%', quote([process.execPath, BIN, 'run', 'Explain', '--base-url', model.baseUrl]));
    const env = { ...process.env, JUNIOR_HOME: scratch(), HOME: scratch() };
    const [program = '', ...args] = terminal ? ['script', '-qec', whole, '/dev/null'] : ['bash', '-c', whole];
    const child = spawn(program, args, { cwd: scratch(), env });
    onTestFinished(() => void child.kill('SIGKILL'));
    const ended = Promise.all([once(child, 'exit'), text(child.stderr)]).then(([[code], stderr]) => ({ code, stderr }));
    return { model, child, ended };
  }

  test.each([
    ['from a slow program', '(sleep 7; echo жар; sleep 1; echo high) | %'],
    ['as UTF-16 with CRLF', `printf 'жар\\r\\nhigh\\r\\n' | iconv -f utf8 -t utf16 | %`],
    ['without its colours', `printf '\\033[31mжар\\033[0m\\nhigh\\n' | %`],
    ['from a file', `printf 'жар\\nhigh\\n' > log; % < log`],
  ])('is attached, %s', async (_, line) => {
    const { model, ended } = await piping(line);
    expect([(await ended).code, lastTold(model)]).toEqual([0, expect.stringContaining('piped input:\nжар\nhigh')]);
  });

  test.each([
    ['a socket', '%'],
    ['a pipe', 'mkfifo pipe; % <> pipe'],
  ])('that stays open and silent, as %s, does not hold the task up', async (_, line) => {
    const { model, ended } = await piping(line);
    expect([(await ended).code, lastTold(model)]).toEqual([0, expect.not.stringContaining('piped')]);
  });

  test.each([
    ['endless', 'yes | %', 'over the limit'],
    ['binary', '% < /bin/true', 'not text'],
  ])('that is %s is refused', async (_, line, why) => {
    const { model, ended } = await piping(line);
    expect([await ended, model.requests]).toEqual([{ code: 1, stderr: expect.stringContaining(why) }, []]);
  });

  test('that is cut can be read on', async () => {
    const reading = ({ messages }) =>
      call('search', { pattern: '^60000$', path: /whole is in ([^\]]+)/.exec(messages.at(-1).content)?.[1] });
    const { model, ended } = await piping('seq 120000 | %', [reading, say('Read.')]);
    await ended;
    expect([lastTold(model, 0).includes('\n60000\n'), lastTold(model, 1)]).toEqual([
      false,
      expect.stringMatching(/60000:\s?60000/),
    ]);
  });

  test('leaves the terminal for questions', async () => {
    const { model, child, ended } = await piping('echo log | %', [question, say('Fine.')], true);
    let screen = '';
    child.stdout.on('data', (piece) => {
      screen += piece;
    });
    await expect.poll(() => screen).toContain('Your answer:');
    child.stdin.write('1\r');
    expect([(await ended).code, lastTold(model)]).toEqual([0, 'The user answers: SQLite']);
  });
});
