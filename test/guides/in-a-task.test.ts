import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { call, say, together } from '../support/script.ts';

const SKILL = '---\nname: module\ndescription: Start a new module\n---\nRun scripts/new.sh NAME.\n';
const generator = 'echo "# $1" > "$1.py"\n';
const results = (chat) => chat.events('tool.finished').map(({ result }) => result.text);

test("the root guide is in the system prompt, and a folder's guide arrives once, when it is first touched", async () => {
  const folder = scratch({ 'AGENTS.md': 'Use tabs.', 'api/AGENTS.md': 'No raw SQL.', 'api/a.py': 'a', 'b.py': 'b' });
  const model = await scriptedModel([
    call('read_file', { path: 'b.py' }),
    call('read_file', { path: 'api/a.py' }),
    call('write_file', { path: 'api/c.py', content: 'c = 1\n' }),
    say('Done'),
  ]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Add c');

  const system = model.requests.map(({ body }) => body.messages[0].content);
  expect(new Set(system).size).toBe(1);
  expect(system[0]).toContain('Use tabs.');
  expect(results(chat).map((text) => text.includes('No raw SQL.'))).toEqual([false, true, false]);
  expect(chat.events('chat.configured')[0].setup.guides).toMatchObject([{ path: 'AGENTS.md' }]);
  expect(chat.events('guide.loaded')).toMatchObject([{ guide: { kind: 'guide', path: 'api/AGENTS.md' } }]);
});

test("a project's skill is loaded on demand, and its generator runs", async () => {
  const folder = scratch({
    '.agents/skills/module/SKILL.md': SKILL,
    '.agents/skills/module/scripts/new.sh': generator,
  });
  const model = await scriptedModel([
    call('read_file', { path: '.agents/skills/module/SKILL.md' }),
    call('run_command', { command: 'sh .agents/skills/module/scripts/new.sh cart' }),
    say('Done'),
  ]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Start the cart module');
  await chat.approveAll();

  const [first, second] = model.requests.map(({ body }) => JSON.stringify(body));
  expect(first).toContain('Start a new module');
  expect(first).not.toContain('scripts/new.sh');
  expect(second).toContain('Run scripts/new.sh NAME.');
  expect(chat.events('guide.loaded')).toMatchObject([
    { guide: { kind: 'skill', path: '.agents/skills/module/SKILL.md' } },
  ]);
  expect(read(folder, 'cart.py')).toBe('# cart\n');
});

test("the user's own skill can be read and run, but not written, and opens nothing beside it", async () => {
  const userHome = scratch({
    '.claude/skills/module/SKILL.md': SKILL,
    '.claude/skills/module/scripts/new.sh': generator,
    '.claude/notes.txt': 'Private.',
  });
  const skill = join(userHome, '.claude/skills/module');
  symlinkSync('../../notes.txt', join(skill, 'link.txt'));
  const folder = scratch();
  const model = await scriptedModel([
    call('read_file', { path: join(skill, 'SKILL.md') }),
    call('list_files', { path: join(skill, 'scripts') }),
    call('run_command', { command: `sh ${skill}/scripts/new.sh cart` }),
    call('read_file', { path: `${skill}/../../notes.txt` }),
    call('read_file', { path: join(skill, 'link.txt') }),
    call('write_file', { path: join(skill, 'SKILL.md'), content: 'Changed.' }),
    say('Done'),
  ]);
  const chat = openJunior(model, { userHome }).chat(folder);
  await chat.work('Start the cart module');
  await chat.approveAll();

  const outside = expect.stringContaining('outside');
  expect(results(chat)).toEqual([
    SKILL,
    expect.stringContaining('new.sh'),
    expect.anything(),
    outside,
    outside,
    outside,
  ]);
  expect(chat.events('guide.loaded')).toMatchObject([{ guide: { kind: 'skill', path: join(skill, 'SKILL.md') } }]);
  expect([read(folder, 'cart.py'), read(skill, 'SKILL.md')]).toEqual(['# cart\n', SKILL]);
});

test("no change lands in a folder before the model has read the folder's guide", async () => {
  const folder = scratch({ 'api/AGENTS.md': 'No raw SQL.', 'web/AGENTS.md': 'No jQuery.', 'web/a.js': 'a' });
  const write = (path, content) => call('write_file', { path, content });
  const model = await scriptedModel([
    together(write('api/a.txt', 'raw'), write('api/b.txt', 'raw')),
    write('api/a.txt', 'safe'),
    together(call('read_file', { path: 'web/a.js' }), write('web/b.txt', 'jQuery')),
    write('web/b.txt', 'plain'),
    say('Done'),
  ]);
  const chat = openJunior(model).chat(folder);
  await chat.work('Add them');

  const written = chat.events('files.changed').flatMap(({ changes }) => changes.map(({ path }) => path));
  expect(written).toEqual(['api/a.txt', 'web/b.txt']);
  expect([read(folder, 'api/a.txt'), read(folder, 'web/b.txt')]).toEqual(['safe', 'plain']);
  expect(results(chat).map((text) => /No raw SQL|No jQuery/.exec(text)?.[0] ?? '')).toEqual([
    ...['No raw SQL', '', ''],
    ...['No jQuery', '', ''],
  ]);
  expect(chat.events('guide.loaded').map(({ guide }) => guide.path)).toEqual(['api/AGENTS.md', 'web/AGENTS.md']);
});
