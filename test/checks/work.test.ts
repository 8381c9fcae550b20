import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Sensor } from '../../src/protocol/checks.ts';
import { resultLines } from '../../src/view/checks.ts';
import { git, put, read, repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { lastTold } from '../support/requests.ts';
import type { ScriptedReply } from '../support/script.ts';
import { forbids, sensorsFile, write } from './projects.ts';

const tests: Sensor = { name: 'tests', level: 'step', role: 'tests', command: forbids('BUG', '*.txt') };
const shell = (command: string) => call('run_command', { command });

/** A repository on `main`, with a branch `other` that has these files besides. */
function branches(onOther: Record<string, string>, sensors: Sensor[] = [tests]) {
  const folder = repository({ 'a.txt': 'a\n', ...sensorsFile(sensors) });
  git(folder, 'branch', '-M', 'main');
  git(folder, 'switch', '-qc', 'other');
  put(folder, onOther);
  git(folder, 'add', '-A');
  git(folder, 'commit', '-qm', 'Other', '--allow-empty');
  git(folder, 'switch', '-q', 'main');
  return folder;
}

/** Plays a task of one step, with the reviewer on. */
async function play(folder: string, ...replies: ScriptedReply[]) {
  const model = await scriptedModel(({ tools }) =>
    JSON.stringify(tools).includes('"report"') ? call('report', { findings: [] }) : say('Done.'),
  );
  model.push(call('plan', { steps: ['Work'] }), ...replies);
  const chat = openJunior(model, { settings: { approvals: 'plan', review: true } }).chat(folder);
  await chat.send('Work.');
  await chat.approveAll();
  const told = model.requests.map((_, at) => lastTold(model, at));
  const checks = chat.events('task.finished')[0]?.checks ?? [];
  return { chat, checks, told: told.join('\n'), review: told.find((text) => text.includes('The diff')) };
}

test('work that was left on another branch is not passed by a check of this one, and is still reviewed', async () => {
  const { checks, review } = await play(
    branches({}),
    shell('git switch -c fix'),
    write('b.txt', 'BUG\n'),
    call('git_commit', { message: 'Add b' }),
    shell('git switch main'),
  );
  expect(checks).toMatchObject([{ unable: true, summary: expect.stringMatching(/another branch.*b\.txt/) }]);
  expect(review).toMatch(/another branch[\s\S]*\+1: BUG/);
});

test('a failure that may have come with a merge is blamed on nobody, and the merge is not reviewed', async () => {
  const { checks, chat, review } = await play(
    branches({ 'b.txt': 'BUG\n' }),
    shell('git merge --no-ff -m Merge other'),
  );
  expect(checks).toMatchObject([{ status: 'unknown', summary: expect.stringMatching(/commits[\s\S]*b\.txt:1/) }]);
  expect(chat.events('step.ended')).toMatchObject([{ failing: false }]);
  expect(review).toBeUndefined();
  expect(chat.events('notice.raised')).toMatchObject([{ text: expect.stringContaining('no review') }]);
});

test('after a switch, the branch is the baseline, and its old failures are named', async () => {
  const command = `! grep -Hn BUG *.txt | sed 's/:BUG/: error BUG/' | grep .`;
  const { chat, told, review } = await play(
    branches({ 'b.txt': 'BUG\n' }, [{ ...tests, command }]),
    shell('git switch other'),
    write('c.txt', 'BUG\n'),
    say('Done.'),
    write('c.txt', 'fine\n'),
  );
  expect(chat.events('check.ran').map(({ run }) => `${run.status} ${run.failing?.first}`)).toEqual([
    'failed c.txt:1',
    'inherited b.txt:1',
  ]);
  expect(told).toContain('tests (1: b.txt:1)');
  expect(review).not.toContain('+++ b/b.txt');
});

test('output that the top of the repository ignores is neither reviewed nor checked', async () => {
  const top = repository({ '.gitignore': 'dist\n', 'ui/a.txt': 'a\n' });
  put(join(top, 'ui'), sensorsFile([{ ...tests, files: ['*.js'] }]));
  const { checks, review } = await play(
    join(top, 'ui'),
    write('b.md', 'b\n'),
    shell('mkdir dist; echo built > dist/a.js'),
  );
  expect(checks.filter(({ command }) => command)).toEqual([]);
  expect([review?.includes('b.md'), review?.includes('+++ b/dist')]).toEqual([true, false]);
});

test('a file that a command writes by name is formatted, and the model hears of any other', async () => {
  const format: Sensor = { name: 'format', level: 'edit', role: 'format', command: 'sed -i s/untidy/tidy/ {file}' };
  const folder = repository({ 'make.sh': 'echo untidy > made.txt', ...sensorsFile([format]) });
  const { told, checks } = await play(folder, shell('echo untidy > b.txt; sh make.sh'));
  expect([read(folder, 'b.txt'), read(folder, 'made.txt')]).toEqual(['tidy\n', 'untidy\n']);
  expect(told).toContain('format did not run on what commands wrote: made.txt');
  expect(resultLines(checks)).toEqual(['format: passed']);
});

test('a test that the task created may be changed after a failure, and a missing program is named once', async () => {
  const folder = branches({}, [tests, { name: 'types', level: 'step', command: 'no-such-checker' }]);
  const { chat } = await play(
    folder,
    write('a.test.js', 'check(1);\n'),
    write('b.txt', 'BUG\n'),
    say('Done.'),
    write('a.test.js', 'check(2);\n'),
    shell(`node -e "fs.writeFileSync('a.test.js', 'check(3);')"`),
    write('b.txt', 'fine\n'),
  );
  expect(chat.events('approval.requested').map(({ approval }) => approval.kind)).toEqual(['plan']);
  expect(chat.events('notice.raised')).toEqual([]);
  expect(chat.events('check.ran').filter(({ run }) => run.unable)).toHaveLength(1);
});
