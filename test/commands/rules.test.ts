import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { judge } from '../../src/agent/policy/judge.ts';
import { workingRules } from '../../src/engine/rule-forms.ts';
import { allowancesIn } from '../../src/engine/rules.ts';
import { saveSettings } from '../../src/engine/save-settings.ts';
import { Problem } from '../../src/protocol/problem.ts';
import { Rule, Settings } from '../../src/protocol/settings.ts';
import type { Intent } from '../../src/protocol/tools.ts';
import { loadShellParser, readLoadedShellLine } from '../../src/system/shell-line.ts';
import { commandLine } from '../support/cli.ts';
import { repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { scriptedModel } from '../support/model.ts';
import { call, say } from '../support/script.ts';

await loadShellParser();

const rule = (on: Rule['on'], match: string, verdict: Rule['verdict'] = 'allow'): Rule => ({ on, match, verdict });
const servicesOf = async () => openJunior(await scriptedModel([])).engine.services;

function verdictOn(rules: Rule[], name: string, intent: Intent) {
  const permissions = { grant: { folder: '/p', access: 'write' }, approvals: 'writes', planned: true, rules } as const;
  return judge({ id: '1', name, args: {} }, intent, permissions, readLoadedShellLine).verdict;
}
const onLine = (one: Rule, command: string) =>
  verdictOn([one], 'run_command', { kind: 'command', command, sandboxed: true });

test('a rule in a natural form is stored in the one that is matched', async () => {
  const services = await servicesOf();
  const forms: [Rule['on'], string, string][] = [
    ['tool', 'Write', 'tool write_file'],
    ['tool', 'Edit', 'tool edit_file, tool write_file, tool rename_symbol'],
    ['tool', 'Bash', 'tool run_command'],
    ['tool', 'list_directory', 'tool list_files'],
    ['tool', 'git_*', 'tool git_*'],
    ['tool', 'Bash(npm test:*)', 'command npm test:*'],
    ['host', 'http://localhost:8080/', 'host localhost:8080'],
    ['host', '127.0.0.1:80', 'host localhost:80'],
    ['host', 'https://Example.com:8443/a?b', 'host example.com'],
    ['host', 'https://*.bücher.example', 'host *.xn--bcher-kva.example'],
    ['folder', '$HOME/data/**', 'folder ~/data'],
    ['variable', '$NPM_TOKEN', 'variable NPM_TOKEN'],
  ];
  for (const [on, match, stored] of forms)
    expect((await workingRules(services, rule(on, match))).map((it) => `${it.on} ${it.match}`).join(', ')).toBe(stored);
});

test('a rule that cannot work is refused with the cause, and any text gets a rule or a cause', async () => {
  const services = await servicesOf();
  const refused: [Rule, RegExp][] = [
    [rule('tool', 'wirte_file'), /No tool has that name/],
    [rule('tool', 'mcp__nowhere__*'), /no MCP server named nowhere/],
    [rule('tool', 'Read(./.env)', 'deny'), /Give a tool's name/],
    [rule('command', 'echo "a'), /quotes/],
    [rule('command', 'npm test > $LOG'), /redirection/],
    [rule('command', '# note'), /first words/],
    [rule('host', 'not a host!!'), /Give a host/],
    [rule('host', 'http://localhost:PORT/'), /Give a host/],
    [rule('host', 'localhost'), /one port/],
    [rule('folder', 'data'), /whole path/],
    [rule('variable', 'EDITOR', 'deny'), /looks secret/],
    [{ ...rule('command', 'ls'), folder: 'app' }, /app is not the whole path/],
  ];
  for (const [one, cause] of refused) await expect(workingRules(services, one), one.match).rejects.toThrow(cause);

  const text = fc.string({
    unit: fc.constantFrom(...'ab.*:/~ "$(_[1-', 'mcp__', 'http://', 'localhost'),
    minLength: 1,
  });
  const settled = fc.asyncProperty(fc.constantFrom(...Rule.shape.on.options), text, async (on, match) => {
    const stored = await workingRules(services, rule(on, match)).catch((error) =>
      error instanceof Problem ? [] : Promise.reject(error),
    );
    for (const one of stored) expect(await workingRules(services, one)).toEqual([one]);
  });
  await fc.assert(settled, { seed: 4, numRuns: 500 });
});

test('patterns and sequences match as they read', () => {
  const lines = [
    'mkdir a',
    'mkdir a; rm b',
    'cd . && ls -l',
    'ls',
    'npm test',
    'npm test:unit',
    'CI=1 make',
    'A=1 make',
  ];
  const fitting = (match: string, verdict: Rule['verdict']) =>
    lines.filter((line) => onLine(rule('command', match, verdict), line) === verdict);
  expect(fitting('mkdir*', 'allow')).toEqual(['mkdir a']);
  expect(fitting('mkdir*', 'deny')).toEqual(['mkdir a', 'mkdir a; rm b']);
  expect(fitting('cd . && ls', 'allow')).toEqual(['cd . && ls -l']);
  expect(fitting('cd . && ls', 'deny')).toEqual(['cd . && ls -l']);
  expect(fitting('npm test:*', 'allow')).toEqual(['npm test', 'npm test:unit']);
  expect(fitting('CI=1 make', 'allow')).toEqual(['CI=1 make']);

  const listing = (one: Rule) =>
    verdictOn([one], 'mcp__files__list_directory', { kind: 'outside', server: 'files', readOnly: false });
  const rules = [rule('tool', 'mcp__files__*'), rule('tool', 'list_directory', 'deny'), rule('tool', 'list_directory')];
  expect(rules.map(listing)).toEqual(['allow', 'deny', 'ask']);
});

test.each([
  "cat <<EOF > n.txt\nit's here\nEOF\ngit push",
  '2>err.txt git push',
  'echo "git push" | sh',
  'bash <<E\ngit push\nE',
  'G=git; $G push',
  'S=push; git "$S"',
  'uv run git push',
  'git push "unclosed',
  'true\n\\git push',
])('a deny rule catches %j', (line) => expect(onLine(rule('command', 'git push', 'deny'), line)).toBe('deny'));

test('a deny rule leaves alone text that only mentions its command', () => {
  const lines = [
    "cat > README <<'E'\ngit push\nE",
    'grep "git push" a; bash b.sh',
    'git commit -m "git push"',
    'git add $F # push',
  ];
  expect(lines.filter((line) => onLine(rule('command', 'git push', 'deny'), line) === 'deny')).toEqual([]);
});

test('a forbidden host or folder is not opened by a wider allowance', () => {
  const rules = [
    ...[rule('host', '*.a.test'), rule('host', 'x.a.test', 'deny'), rule('host', 'b.test')],
    ...[rule('folder', '~/data'), rule('read', '~/data/keys', 'deny'), rule('folder', '~/out')],
  ];
  const source = { settings: () => Settings.parse({ rules }), userHome: '/h' };
  expect(allowancesIn(source, '/p')).toMatchObject({ hosts: ['b.test'], folders: [join('/h', 'out')] });
});

test('a rule holds from the next call of a running task, and an old one that cannot work blocks no change', async () => {
  const folder = repository({ 'a.txt': 'a\n' });
  const forbid = async () => {
    const { services } = junior.engine;
    const settings = services.store.settings.get();
    await saveSettings(services, { ...settings, rules: [...settings.rules, rule('tool', 'Write', 'deny')] });
    return call('write_file', { path: 'two', content: '2' });
  };
  const model = await scriptedModel([
    call('write_file', { path: 'one', content: '1' }),
    call('run_command', { command: 'touch three' }),
    forbid,
    say('Done'),
  ]);
  const junior = openJunior(model, {
    settings: { rules: [rule('host', 'not a host!!'), rule('tool', 'Bash(touch *)', 'deny')] },
  });
  await junior.chat(folder, 'write').work('Go');
  expect(['one', 'two', 'three'].map((name) => existsSync(join(folder, name)))).toEqual([true, false, false]);
});

test('junior config refuses such a rule, and keeps what was there', async () => {
  const junior = commandLine();
  const set = (one: Rule) => junior.run(['config', 'rules', JSON.stringify([one])]);
  expect((await set(rule('host', 'http://localhost:3000/'))).code).toBe(0);
  expect(await set(rule('host', 'not a host!!'))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('cannot work'),
  });
  expect(JSON.parse((await junior.run(['config', 'rules'])).stdout)).toEqual([rule('host', 'localhost:3000')]);
  expect((await junior.run(['config', 'limits.callsPerTask', '1.000'])).code).toBe(2);
});
