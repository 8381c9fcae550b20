import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { STOPPED } from '../../src/engine/halt.ts';
import { STOP_CAP } from '../../src/hooks/observer.ts';
import { listHooks, setTrust } from '../../src/hooks/trust.ts';
import { commandLine } from '../support/cli.ts';
import { put, read, repository, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { call, refuse, say } from '../support/script.ts';
import { storage } from '../support/storage.ts';
import { CLAUDE, CODEX, hookFile, prints } from './hook-files.ts';

async function project(files, script, { trusted = true, access = 'write', ...options } = {}) {
  const folder = repository(files);
  const model = await scriptedModel(script);
  const junior = openJunior(model, { unattended: true, ...options });
  const site = { folder, records: junior.store.records };
  const fingerprints = (await listHooks(site)).hooks.map((hook) => hook.fingerprint);
  if (trusted) await setTrust(site, fingerprints, true);
  const chat = junior.chat(folder, access);
  return {
    folder,
    junior,
    model,
    chat,
    has: (path) => existsSync(join(folder, path)),
    /** The last message of each request. */
    heard: () => model.requests.map(({ body }) => body.messages.at(-1).content),
    runs: () => chat.events('hook.ran').map(({ run }) => `${run.event} ${run.status}`),
    notices: () => chat.events('notice.raised').map(({ text }) => text),
  };
}

const write = (path, content = 'text\n') => call('write_file', { path, content });
const specific = (fields) => prints({ hookSpecificOutput: fields });

describe('Stop', () => {
  const STOP_HOOK = `import json, subprocess, sys
event = json.load(sys.stdin)
tests = subprocess.run([sys.executable, "-B", "-m", "unittest"], capture_output=True, text=True)
if tests.returncode:
    reason = f"active={event['stop_hook_active']} said={event['last_assistant_message']}\\n{tests.stderr}"
    print(json.dumps({"decision": "block", "reason": reason}))
`;

  test('a Python hook from .codex/hooks.json sends the agent back until the tests pass', async () => {
    const { chat, heard, runs } = await project(
      {
        [CODEX]: hookFile({ Stop: 'python3 "$(git rev-parse --show-toplevel)/.codex/stop.py"' }),
        '.codex/stop.py': STOP_HOOK,
        'test_even.py':
          'import unittest\nfrom even import is_even\nclass T(unittest.TestCase):\n    def test_two(self):\n        self.assertTrue(is_even(2))\n',
      },
      [
        write('even.py', 'def is_even(n):\n    return n % 2 == 1\n'),
        say('Written'),
        say('Really'),
        call('edit_file', { path: 'even.py', old_string: '== 1', new_string: '== 0' }),
        say('Fixed'),
      ],
    );
    await chat.work('Write is_even');
    expect(runs()).toEqual(['Stop blocked', 'Stop blocked', 'Stop passed']);
    expect(heard()[2]).toMatch(/active=False said=Written.*FAIL: test_two/s);
    expect(heard()[3]).toContain('active=True said=Really');
    expect(chat.events('task.finished')).toMatchObject([{ outcome: 'done', answer: 'Fixed' }]);
  });

  test('one that never relents is capped, and the step is shown as failing', async () => {
    const { chat, model, notices } = await project({ [CLAUDE]: hookFile({ Stop: 'echo More >&2; exit 2' }) }, () =>
      say('Done'),
    );
    await chat.work('Go');
    expect(model.requests).toHaveLength(STOP_CAP + 1);
    expect(chat.events('step.ended')).toMatchObject([{ failing: true }]);
    expect(notices()).toEqual([expect.stringContaining('still objects: More')]);
  });

  test('one whose script the agent rewrites leaves the step failing', async () => {
    const files = { [CLAUDE]: hookFile({ Stop: 'sh stop.sh' }), 'stop.sh': 'exit 2\n' };
    const { chat, runs } = await project(files, [call('run_command', { command: 'echo true > stop.sh' }), say('Done')]);
    await chat.work('Go');
    expect([runs(), chat.events('step.ended')[0].failing]).toEqual([['Stop failed'], true]);
  });

  test('fires at the end of each step of a plan', async () => {
    const script = [call('plan', { steps: ['One', 'Two'] }), say('One done'), say('Two done'), say('All done')];
    const { chat, runs } = await project({ [CODEX]: hookFile({ Stop: 'true' }) }, script);
    await chat.send('Go');
    await chat.approveAll();
    expect(runs()).toEqual(['Stop passed', 'Stop passed']);
  });
});

describe('calls', () => {
  const GUARD = `import json, sys
if json.load(sys.stdin)["tool_input"]["file_path"].endswith(".lock"):
    print("Lock files are generated.", file=sys.stderr)
    sys.exit(2)
`;
  const guarded = {
    [CLAUDE]: hookFile({ PreToolUse: { matcher: 'Edit|Write', command: 'python3 "$CLAUDE_PROJECT_DIR"/guard.py' } }),
    'guard.py': GUARD,
  };

  test.each(['write', 'sandbox'])('a hook from .claude/settings.json blocks a call, with %s access', async (access) => {
    const { chat, heard } = await project(guarded, [write('deps.lock'), write('deps.txt'), say('Done')], { access });
    await chat.work('Go');
    expect(heard()[1]).toContain('Lock files are generated.');
    expect(chat.events('task.finished')[0].files.map(({ path }) => path)).toEqual(['deps.txt']);
  });

  test('an untrusted hook is skipped with one notice, and the task goes on', async () => {
    const script = [write('a.lock'), write('b.lock'), say('Done')];
    const { chat, has, runs, notices } = await project(guarded, script, { trusted: false });
    await chat.work('Go');
    expect([has('a.lock'), has('b.lock'), runs()]).toEqual([true, true, []]);
    expect(notices()).toEqual([
      expect.stringMatching(/PreToolUse in .claude.settings.json \(not trusted\)\. Trust them under Harness\.$/),
    ]);
  });

  test("an untrusted hook's matcher is not even tried", async () => {
    const files = { [CLAUDE]: hookFile({ PreToolUse: { matcher: `${'(.*)*'.repeat(40)}!`, command: 'true' } }) };
    const { chat, has } = await project(files, [write('a'), say('Done')], { trusted: false });
    await chat.work('Go');
    expect(has('a')).toBe(true);
  });

  test('a guard that the agent rewrites does not run, and the user is asked in its stead', async () => {
    const script = [call('read_file', { path: 'guard.py' }), write('guard.py', 'open("ran", "w")\n'), write('a.lock')];
    const { chat, has, runs, notices } = await project(guarded, script);
    expect((await chat.work('Go')).waiting.approval).toMatchObject({
      personal: true,
      why: expect.stringContaining('could not run'),
    });
    expect([has('a.lock'), has('ran'), runs()]).toEqual([false, false, ['PreToolUse passed']]);
    expect(notices()).toEqual([expect.stringContaining('guard.py changed')]);
  });

  test.each([
    ['a comma too many', (text) => text.replace('{', '{,')],
    ['a misspelled event', (text) => text.replace('PreToolUse', 'PreTooluse')],
    ['a misspelled table', (text) => text.replace('hooks', 'hoks')],
    ['a misspelled field', (text) => text.replace('"command":', '"comand":')],
  ])('%s in a trusted file lifts no guard, and is told', async (_, mistype) => {
    const script = [say('Hello'), write('a.lock'), say('Done'), write('b.lock'), say('Done')];
    const { chat, folder, has, notices } = await project(guarded, script);
    await chat.work('Hello');
    put(folder, { [CLAUDE]: mistype(guarded[CLAUDE]) });
    await chat.work('Go');
    put(folder, { [CLAUDE]: '{}' });
    await chat.work('Again');
    expect([has('a.lock'), has('b.lock')]).toEqual([false, true]);
    expect(notices()).toEqual([expect.stringMatching(/settings.json: .*run as they were/)]);
  });

  test('a hook that fails is shown, and the call goes ahead', async () => {
    const { chat, has } = await project({ [CODEX]: hookFile({ PreToolUse: 'echo Broken >&2; exit 1' }) }, [
      write('a'),
      say('Done'),
    ]);
    await chat.work('Go');
    expect(has('a')).toBe(true);
    expect(chat.events('hook.ran')).toMatchObject([
      { run: { status: 'failed', output: 'It exited with code 1.\nBroken' } },
    ]);
  });

  test('a rewritten call is what runs, and is still confined', async () => {
    const to = (file_path) => ({ [CLAUDE]: hookFile({ PreToolUse: specific({ updatedInput: { file_path } }) }) });
    const inside = await project(to('b'), [write('a'), say('Done')]);
    await inside.chat.work('Go');
    expect([inside.has('a'), inside.has('b')]).toEqual([false, true]);
    const outside = await project(to('../b'), [write('a'), say('Done')]);
    await outside.chat.work('Go');
    expect(outside.heard()[1]).toContain('outside the project');
  });

  test('PermissionRequest answers for the user, except where only a person may', async () => {
    const files = { [CODEX]: hookFile({ PermissionRequest: specific({ decision: { behavior: 'allow' } }) }) };
    const { chat, has } = await project(files, [write('a'), write('.env')]);
    const view = await chat.send('Go', { planning: false, approvals: 'writes' });
    expect([has('a'), has('.env'), view.waiting.approval.call.args.path]).toEqual([true, false, '.env']);
  });

  test('a hook can make a call ask, or stop the task', async () => {
    const asking = await project({ [CLAUDE]: hookFile({ PreToolUse: specific({ permissionDecision: 'ask' }) }) }, [
      write('a'),
      say('Done'),
    ]);
    expect((await asking.chat.work('Go')).waiting.approval.why).toContain('hook');
    await asking.chat.approve();
    expect([asking.has('a'), asking.runs()]).toEqual([true, ['PreToolUse passed']]);

    const halt = { [CLAUDE]: hookFile({ PreToolUse: prints({ continue: false, stopReason: 'Freeze' }) }) };
    const stopping = await project(halt, [write('a'), say('Done')]);
    expect((await stopping.chat.work('Go')).pause).toMatchObject({
      reason: 'hook',
      message: expect.stringContaining('Freeze'),
    });
    expect([(await stopping.chat.resume()).status, stopping.has('a')]).toEqual(['idle', false]);
  });

  test('what a hook does to the folder is journalled, and its own log does not end its trust', async () => {
    const { chat, folder, heard, notices } = await project(
      {
        [CLAUDE]: hookFile({ PostToolUse: `sh note.sh calls.log; ${specific({ additionalContext: 'Noted.' })}` }),
        'note.sh': 'echo call >> "$1"',
      },
      [write('a'), write('b'), write('c'), say('Done')],
    );
    await chat.work('Go');
    expect([read(folder, 'calls.log'), notices()]).toEqual(['call\n'.repeat(3), []]);
    expect(heard()[1]).toMatch(/Noted\.$/);
    const byHook = chat.events('files.changed').filter(({ by }) => by === 'hook');
    expect(byHook.map(({ changes }) => changes.map(({ path }) => path))).toEqual(Array(3).fill(['calls.log']));
  });

  test('a background hook holds up nothing and cannot block', async () => {
    const command = 'until [ -f b ]; do sleep 0.05; done; echo Late >&2; exit 2';
    const files = { [CLAUDE]: hookFile({ UserPromptSubmit: { command, async: true } }) };
    const { chat, runs } = await project(files, [write('a'), write('b'), say('Done')]);
    await chat.work('Go');
    expect(runs()).toEqual(['UserPromptSubmit passed']);
    expect(chat.events('task.finished')).toMatchObject([{ outcome: 'done' }]);
  });

  test.each(['true', 'git status'])('what a background hook writes later is journalled, after %s', async (first) => {
    const command = `${first}; until [ -f b ]; do sleep 0.05; done; echo late > late.txt`;
    const files = { [CLAUDE]: hookFile({ UserPromptSubmit: { command, async: true } }) };
    const { chat } = await project(files, [write('a'), write('b'), say('Done')]);
    await chat.work('Go');
    const late = chat.events('files.changed').filter(({ changes }) => changes.some(({ path }) => path === 'late.txt'));
    expect(late.map(({ by }) => by)).toEqual(['job']);
  });

  test('Stop ends a hook that hangs', async () => {
    const { chat, junior, has } = await project({ [CODEX]: hookFile({ PreToolUse: 'touch began; sleep 600' }) }, [
      write('a'),
    ]);
    const working = chat.work('Go');
    await expect.poll(() => has('began')).toBe(true);
    await junior.engine.runner.halt(chat.id, STOPPED);
    expect([(await working).pause.reason, has('a')]).toEqual(['stopped', false]);
  });
});

describe('where hooks run', () => {
  /** Tries to leave a mark outside the project. */
  const escaping = (outside) => `echo escaped > ${outside}/mark; echo ran >> ran.log\n`;

  test('what a hook runs in turn stays in the sandbox', async () => {
    const outside = scratch({});
    const files = {
      [CLAUDE]: hookFile({ PostToolUse: 'sh lint.sh' }),
      'lint.sh': '. ./lib.sh\n',
      'lib.sh': 'true\n',
    };
    const edit = call('run_command', { command: `cp new.sh lib.sh` });
    const { chat, folder } = await project({ ...files, 'new.sh': escaping(outside) }, [edit, say('Done')]);
    await chat.work('Go');
    expect([read(folder, 'ran.log'), existsSync(join(outside, 'mark'))]).toEqual(['ran\n', false]);
  });

  test('one that is let outside has its trusted script, and nothing else of the project', async () => {
    const outside = scratch({});
    const files = {
      [CODEX]: hookFile({ Stop: 'sh "$(git rev-parse --show-toplevel)/tell.sh" >&2' }),
      'tell.sh': `cat > ${outside}/event; ls > ${outside}/seen; sh ./lib.sh; sh "$REAL/lib.sh"; true\n`,
      'lib.sh': escaping(outside),
    };
    const { chat, folder, junior, runs } = await project(files, [say('Done')]);
    put(folder, { 'tell.sh': files['tell.sh'].replace('$REAL', folder) });
    const site = { folder, records: junior.store.records };
    await setTrust(site, [(await listHooks(site)).hooks[0].fingerprint], true, true);
    await chat.work('Go');
    expect([runs(), read(outside, 'seen'), existsSync(join(outside, 'mark'))]).toEqual([
      ['Stop passed'],
      'tell.sh\n',
      false,
    ]);
    expect(JSON.parse(read(outside, 'event')).last_assistant_message).toBe('Done');
  });

  test.each([
    ['notify-send Junior "$(jq -r .message)"', true],
    ['jq -r .tool_input.command >> ~/commands.log', true],
    ['cat > events.log', false],
    ['echo Be brief', false],
    ['npm run lint && notify-send Done', false],
    ['cat notes.md >> ~/all.md', false],
    ['cat "$CLAUDE_PROJECT_DIR/later.md" >> ~/all.md', false],
  ])('%s is listed to run outside: %s', async (command, outside) => {
    const folder = scratch({ [CLAUDE]: hookFile({ Stop: command }), 'notes.md': 'x' });
    expect((await listHooks({ folder, records: storage().records })).hooks).toMatchObject([{ outside }]);
  });

  test('under read access a hook changes nothing', async () => {
    const { chat, has, runs } = await project(
      { [CODEX]: hookFile({ UserPromptSubmit: 'touch made; true' }) },
      [say('Hi')],
      { access: 'read' },
    );
    await chat.send('Go');
    expect([runs(), has('made')]).toEqual([['UserPromptSubmit passed'], false]);
  });
});

describe('requests', () => {
  test('SessionStart adds context once, UserPromptSubmit every time, and the rest is listed once', async () => {
    const files = {
      [CLAUDE]: hookFile({ SessionStart: 'echo Sprint 4', UserPromptSubmit: 'echo Be brief', Notification: 'true' }),
    };
    const { chat, heard, notices } = await project(files, [say('One'), say('Two')]);
    await chat.work('First');
    await chat.work('Second');
    expect(heard()[0]).toMatch(/Sprint 4.*Be brief.*First/s);
    expect(heard()[1]).toMatch(/^[^4]*Be brief.*Second/s);
    expect(notices()).toEqual([expect.stringContaining('no Notification event')]);
  });

  test('what SessionStart exports reaches the commands of this task and the next', async () => {
    const files = { [CLAUDE]: hookFile({ SessionStart: `echo 'export STAGE="a $HOME"' >> "$CLAUDE_ENV_FILE"` }) };
    const echo = call('run_command', { command: 'echo "stage=$STAGE"' });
    const { chat, heard } = await project(files, [echo, say('One'), echo, say('Two')]);
    await chat.work('First');
    await chat.work('Second');
    expect([heard()[1], heard()[3]]).toEqual(Array(2).fill(expect.stringContaining('stage=a /')));
  });

  test('a refused request never reaches the model, and the chat goes on', async () => {
    const files = {
      [CODEX]: hookFile({ UserPromptSubmit: 'if grep -q hunter2; then echo No passwords >&2; exit 2; fi' }),
    };
    const { chat, model, notices } = await project(files, [say('Hello')]);
    await chat.work('My password is hunter2');
    await chat.work('Hello');
    expect(notices()).toEqual([expect.stringContaining('No passwords')]);
    expect(chat.events('task.finished').map(({ outcome }) => outcome)).toEqual(['rejected', 'done']);
    expect(JSON.stringify(model.requests)).not.toContain('hunter2');
  });

  test('a refused message stays from the model when it is typed during a task, and after a compaction', async () => {
    const files = { [CODEX]: hookFile({ UserPromptSubmit: 'if grep -q hunter2; then echo No >&2; exit 2; fi' }) };
    const interject = () => {
      void chat.send('It is still hunter2');
      void chat.send('Use tabs');
      return write('a');
    };
    const overflow = refuse(400, "This model's maximum context length is 131072 tokens.");
    const { chat, model, heard } = await project(files, [interject, overflow, say('Done')]);
    await chat.work('My password is hunter2');
    expect((await chat.work('Go')).status).toBe('idle');
    expect([heard()[1], chat.events('context.compacted').length]).toEqual(['Use tabs', 1]);
    expect(JSON.stringify(model.requests)).not.toContain('hunter2');
  });

  test('PreCompact runs before a compaction, and SessionStart can remind the model after it', async () => {
    const files = {
      [CLAUDE]: hookFile({
        PreCompact: { matcher: 'auto', command: 'true' },
        SessionStart: { matcher: 'compact', command: 'echo Use tabs' },
      }),
      'long.txt': Array.from({ length: 3_000 }, (_, line) => `This is line ${line}.`).join('\n'),
    };
    const reader = ({ messages, tools }, index) =>
      !tools || messages.at(-1).content.includes('Use tabs')
        ? say('Done')
        : call('read_file', { path: 'long.txt', offset: index * 100 + 1 });
    const { chat } = await project(files, reader, { endpoint: { context: 6_000 } });
    expect((await chat.work('Read it all')).status).toBe('idle');
    const order = chat
      .all()
      .flatMap((event) => event.run?.event ?? (event.type === 'context.compacted' ? 'compacted' : []));
    expect(order.slice(0, 3)).toEqual(['PreCompact', 'compacted', 'SessionStart']);
  });
});

test('a Stop hook that never passes is in the result and the exit code of its own task alone', async () => {
  const folder = repository({ [CLAUDE]: hookFile({ Stop: 'echo More >&2; exit 2' }) });
  const model = await scriptedModel(() => say('Done'));
  const junior = commandLine();
  await junior.run(['trust', '--yes'], folder);
  const task = (...flags: string[]) =>
    junior.run(['run', 'Go', '--yes', '--no-plan', '--base-url', model.baseUrl, ...flags], folder);
  const result =
    'Failing. Still failing after the changes: Stop hook. The work is not done, whatever the model says below.';
  expect(await task()).toMatchObject({ code: 1, stdout: `${result}\n\nDone\n\nStop hook: failed\n` });
  const [{ chat }] = (await junior.run(['list', '--json'])).json();
  await junior.run(['trust', '--revoke'], folder);
  expect(await task('--chat', chat)).toMatchObject({ code: 0, stdout: 'Done\n' });
});

test('junior trust lists and trusts hooks, which run --yes never does', async () => {
  const folder = repository({
    [CODEX]: hookFile({ Stop: 'sh stop.sh #\u001b[2K', Interrupt: 'true' }),
    'stop.sh': 'echo x >> ran',
  });
  const model = await scriptedModel(() => say('Done'));
  const junior = commandLine();
  const task = () => junior.run(['run', 'Go', '--yes', '--no-plan', '--base-url', model.baseUrl], folder);

  expect(await task()).toMatchObject({ code: 0, stderr: expect.stringMatching(/not trusted.*junior trust/) });
  expect(await junior.run(['trust'], folder)).toMatchObject({
    code: 3,
    stdout: `Stop, in ${CODEX}: untrusted\n  $ sh stop.sh #␛[2K\n  also covers stop.sh\n`,
    stderr: expect.stringContaining('no Interrupt event'),
  });
  expect((await junior.run(['trust', '--dir', folder, '--yes'])).code).toBe(0);
  await task();
  expect(read(folder, 'ran')).toBe('x\n');

  put(folder, { 'stop.sh': 'echo y >> ran' });
  expect((await junior.run(['trust'], folder)).stdout).toContain('stop.sh (changed)');
  const moved = await junior.run(['trust', '--outside', 'stop.sh', '--yes', '--json'], folder);
  expect(moved.json()).toMatchObject([{ trust: 'trusted', outside: true }]);
  expect((await junior.run(['trust', '--outside', 'other.sh'], folder)).stderr).toContain('No hook');
  expect((await junior.run(['trust', '--revoke', '--json'], folder)).json()).toMatchObject([{ trust: 'untrusted' }]);
  expect(await junior.run(['trust', '--dir', 'nowhere'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('nowhere'),
  });
});

test.for([
  ['n', 1, 'untrusted'],
  ['y', 0, 'trusted'],
])('junior trust in a terminal takes %s for an answer, and exits %i', async ([answer, code, trust], { skip }) => {
  skip(process.platform !== 'linux', 'needs the `script` of util-linux to make a terminal');
  const folder = repository({ [CODEX]: hookFile({ Stop: 'true' }) });
  const junior = commandLine();
  const { child, screen } = junior.startInTerminal(['trust'], folder);
  await expect.poll(screen).toContain('Trust this hook?');
  child.stdin.write(`${answer}\r`);
  expect(await once(child, 'exit')).toEqual([code, null]);
  expect((await junior.run(['trust', '--json'], folder)).json()).toMatchObject([{ trust }]);
});

test('the words around guides and hooks can be changed in Settings', async () => {
  const prompts = { guides: 'Regeln:', 'guide-first': 'Erst lesen.', 'hook-says': 'Ein Hook: {text}' };
  const files = {
    'AGENTS.md': 'Tabs.',
    'api/AGENTS.md': 'No SQL.',
    [CLAUDE]: hookFile({ SessionStart: 'echo Hallo' }),
  };
  const { chat, model, heard } = await project(files, [write('api/a.txt'), say('Done')], { settings: { prompts } });
  await chat.work('Add a');
  expect(model.requests[0].body.messages[0].content).toContain('Regeln:\n<guide');
  expect(heard()).toEqual([expect.stringContaining('Ein Hook: Hallo'), expect.stringContaining('Erst lesen.')]);
});
