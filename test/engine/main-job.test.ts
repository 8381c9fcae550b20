import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { git, put, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel, think, together } from '../support/model.ts';
import { expectOnlyGrowth, lastTold } from '../support/requests.ts';

const plan = (...steps: string[]) => call('plan', { steps });
const write = (path: string, content: string) => call('write_file', { path, content });

describe.each(['native', 'constrained'] as const)('with %s calls', (calls) => {
  test('a Russian request goes from plan to commit, and leaves the user’s own changes alone', async () => {
    const folder = repository({ 'staged.txt': 'old\n', 'loose.txt': 'old\n' });
    put(folder, { 'staged.txt': 'mine\n', 'loose.txt': 'mine\n' });
    git(folder, 'add', 'staged.txt');
    const code = 'def is_even(n):\n    """Чётное ли число."""\n    return n % 2 == 0\n';
    const model = await scriptedModel([
      plan('Написать функцию', 'Сделать коммит'),
      write('even.py', code),
      say('Функция написана.'),
      call('git_commit', { message: 'Добавить проверку на чётность' }),
      say('Коммит сделан.'),
      say('Готово. Я также изменил other.py.'),
    ]);
    const chat = openJunior(model, { endpoint: { calls } }).chat(folder);

    const planned = await chat.send('Напиши функцию проверки на четность. Сохрани её в файл и сделай коммит');
    expect(planned.waiting?.approval).toEqual({ kind: 'plan', steps: ['Написать функцию', 'Сделать коммит'] });
    expect(existsSync(join(folder, 'even.py'))).toBe(false);
    expect((await chat.approve()).waiting?.approval).toMatchObject({ kind: 'step', index: 0 });
    expect((await chat.approveAll()).status).toBe('idle');

    expect(git(folder, 'show', 'HEAD:even.py')).toBe(code.trimEnd());
    expect(git(folder, 'status', '--short')).toBe(' M loose.txt\nM  staged.txt');
    expect(chat.events('task.finished')).toMatchObject([
      {
        outcome: 'done',
        files: [{ path: 'even.py', before: null }],
        commits: [{ subject: 'Добавить проверку на чётность' }],
      },
    ]);
    expectOnlyGrowth(model);
    expect(model.requests.map(({ body }) => [Boolean(body.tools), Boolean(body.response_format)])).toEqual(
      Array(6).fill(calls === 'native' ? [true, false] : [false, true]),
    );
  });

  test('a FastAPI task of several files ends in one commit', async () => {
    const folder = repository({ 'app/main.py': 'from fastapi import FastAPI\n\napp = FastAPI()\n' });
    const endpoint =
      '\n\n@app.get("/users/{user_id}/posts")\ndef posts(user_id: int, db=Depends(get_db)):\n    return db.get(User, user_id).posts\n';
    const model = await scriptedModel([
      call('read_file', { path: 'app/main.py' }),
      plan('Add get_db', 'Add the User model', 'Add the endpoint and commit'),
      write('app/db.py', 'def get_db():\n    with Session() as db:\n        yield db\n'),
      say('Added.'),
      write('app/models.py', 'class User(Base):\n    __tablename__ = "users"\n'),
      say('Added.'),
      call('edit_file', {
        path: 'app/main.py',
        old_string: 'app = FastAPI()\n',
        new_string: `app = FastAPI()\n${endpoint}`,
      }),
      call('git_commit', { message: 'List a user’s posts' }),
      say('Committed.'),
      say('The endpoint is in place.'),
    ]);
    const chat = openJunior(model, { endpoint: { calls } }).chat(folder);
    await chat.send('Add a get_db dependency, a User model and GET /users/{user_id}/posts, then commit');
    await chat.approveAll();

    expect(git(folder, 'show', '--name-only', '--format=').split('\n')).toEqual([
      'app/db.py',
      'app/main.py',
      'app/models.py',
    ]);
    expect(read(folder, 'app/main.py')).toContain(endpoint);
    expect(git(folder, 'status', '--short')).toBe('');
    expectOnlyGrowth(model);
  });

  test('a folder with no git is analysed and gets a README', async () => {
    const folder = scratch({ 'kiln.py': 'MAX_HEAT = 1280\n' });
    const model = await scriptedModel([
      together(call('list_files'), call('read_file', { path: 'kiln.py' })),
      plan('Write README.md'),
      write('README.md', '# Kiln\n'),
      say('Written.'),
      say('The README describes kiln.py.'),
    ]);
    const chat = openJunior(model, { endpoint: { calls } }).chat(folder);
    await chat.send('Analyse the files in this folder and write a README');
    expect(lastTold(model)).toContain('MAX_HEAT = 1280');
    await chat.approveAll();

    expect(read(folder, 'README.md')).toBe('# Kiln\n');
    expect(chat.events('task.finished')[0]?.answer).toBe('The README describes kiln.py.');
  });
});

test('what a commit’s hook rewrites is among the task’s changes', async () => {
  const folder = repository();
  writeFileSync(join(folder, '.git/hooks/pre-commit'), '#!/bin/sh\necho tidy > a.txt\ngit add a.txt\n', {
    mode: 0o755,
  });
  const junior = openJunior(
    await scriptedModel([write('a.txt', 'messy\n'), call('git_commit', { message: 'Add a' }), say('Done.')]),
    { unattended: true },
  );
  const chat = junior.chat(folder);
  await chat.work('Commit a.txt');
  const [file] = chat.events('task.finished')[0]?.files ?? [];
  expect(String(junior.store.blobs.get(file?.after?.hash ?? ''))).toBe('tidy\n');
});

test('a finished step counts the lines of its net diff', async () => {
  const model = await scriptedModel([plan('Write a'), write('a', 'one\n'), write('a', 'two\n'), say('Written.')]);
  const chat = openJunior(model).chat(scratch());
  await chat.send('Write a');
  expect((await chat.approve()).steps).toMatchObject([{ added: 1, removed: 0 }]);
});

test('a chat needs no folder, and a follow-up extends it', async () => {
  const model = await scriptedModel([think('A greeting.', say('Hello.')), say('Still here.')]);
  const chat = openJunior(model).chat(null);
  await chat.send('Hi');
  const view = await chat.send('And now?');

  expect(view).toMatchObject({ title: 'Hi', status: 'idle' });
  expect(chat.events('task.finished').map(({ answer }) => answer)).toEqual(['Hello.', 'Still here.']);
  expect(model.requests[0]?.body.tools).toBeUndefined();
  expectOnlyGrowth(model);
});

test('a question needs no plan, and all the tools are offered', async () => {
  const model = await scriptedModel([say('It fires pots.')]);
  const chat = openJunior(model).chat(scratch({ 'kiln.py': '' }));
  expect((await chat.send('What does this do?')).status).toBe('idle');
  expect(
    model.requests[0]?.body.tools
      ?.map((tool) => tool.function.name)
      .sort()
      .join(' '),
  ).toBe(
    'ask_user delete_file edit_file explore find_symbol finish_step git_commit git_inspect job list_files move_file plan read_file remember run_command search write_file',
  );
});

test('several chats run at once', async () => {
  const bothAsked = Promise.withResolvers<void>();
  const model = await scriptedModel((_, index) => {
    if (index === 1) bothAsked.resolve();
    return { ...say('Done.'), wait: bothAsked.promise };
  });
  const junior = openJunior(model);
  const views = await Promise.all([junior.chat(null).send('One'), junior.chat(null).send('Two')]);
  expect(views.map(({ status }) => status)).toEqual(['idle', 'idle']);
});

test('chats are found by any word in any case, renamed and deleted', async () => {
  const model = await scriptedModel([say('Чётное.'), say('100% sure.')]);
  const junior = openJunior(model);
  const [first, second] = [junior.chat(null), junior.chat(null)];
  await first.send('Проверь число');
  await second.send('Really?');
  const found = (query?: string) => junior.engine.chats.list(query).map(({ id }) => id);

  expect([found(), found('ЧЁТНОЕ'), found('%'), found('nowhere')]).toEqual([
    [second.id, first.id],
    [first.id],
    [second.id],
    [],
  ]);
  junior.engine.chats.rename(first.id, 'Parity');
  expect(found('parity')).toEqual([first.id]);
  await junior.engine.remove(first.id);
  expect(found()).toEqual([second.id]);
  expect(junior.store.log.recorded(first.id, 'task.started')).toEqual([]);
});
