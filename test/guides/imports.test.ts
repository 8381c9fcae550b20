import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { rootGuide, topGuides } from '../../src/guides/files.ts';
import { importsIn } from '../../src/guides/imports.ts';
import { put, scratch } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';

const REPOSITORY = { '.git/HEAD': 'ref: refs/heads/main\n' };

function guidesOf(root: string, more = {}) {
  const { files, notices } = topGuides({ root, home: scratch(), userHome: scratch(), ...more });
  return { paths: files.map(({ path }) => path), text: files.map(({ text }) => text).join('\n'), notices };
}

describe('imports', () => {
  test.each([
    ['@a.md', ['a.md']],
    ['See @README, (@docs/__init__.md) and **@b.md**.', ['README', 'docs/__init__.md', 'b.md']],
    ['- @my\\ notes.md#style\r\n- @правила.md', ['my notes.md', 'правила.md']],
    ['ann@a.md, `@b.md`, `` x ` @c.md ``, `x\n@d.md`, \\@e.md', []],
    ['A lone ` here.\n\n@a.md\n\nAnd ` here.', ['a.md']],
    ['````md\n```\n@a.md\n```\n````\n@b.md', ['b.md']],
    ['1. ```sh\n   @a.md\n   ```\n~~~\n@b.md\n~~~\n```@c.md``` @d.md', ['d.md']],
    ['<!-- @a.md\n@b.md --> @c.md `<!--` @d.md', ['c.md', 'd.md']],
    ['```\n@a.md', []],
  ])('%j names %j', (markdown, paths) => {
    expect(importsIn(markdown)).toEqual(paths);
  });

  test('nothing inside a fence is imported, and what follows the fence is', async () => {
    const piece = fc.constantFrom('@a.md', '`', '```', '~~~', '\n', ' ', '<!--', '-->', '- ', '\\');
    const holds = async (pieces: string[]) => {
      expect(importsIn(`${'~'.repeat(40)}\n${pieces.join('')}\n${'~'.repeat(40)}\n@b.md`)).toEqual(['b.md']);
    };
    await fc.assert(fc.asyncProperty(fc.array(piece, { maxLength: 12 }), holds), { seed: 1, numRuns: 300 });
  });

  test('each is relative to its file and comes once, so a cycle ends', () => {
    const root = scratch({
      'CLAUDE.md': '@docs/a.md and @same.md. Ask @ann about @types/node and @/components/ui.tsx',
      'docs/a.md': '- Use tabs.\n@b.md',
      'docs/b.md': '@a.md @../CLAUDE.md',
    });
    symlinkSync('docs/a.md', join(root, 'same.md'));
    expect(guidesOf(root)).toMatchObject({ paths: ['CLAUDE.md', 'docs/a.md', 'docs/b.md'], notices: [] });
    expect(rootGuide(root)).toEqual({ path: 'CLAUDE.md', text: expect.stringContaining('- Use tabs.') });
  });

  test('they go five deep and number fifty, and what is left out is named', () => {
    const files = Object.fromEntries(Array.from({ length: 51 }, (_, n) => [`${n}.md`, n < 9 ? `@${n + 1}.md` : 'x']));
    const deep = guidesOf(scratch({ ...files, 'AGENTS.md': '@1.md @gone.md' }));
    expect(deep.paths.at(-1)).toBe('5.md');
    expect(deep.notices).toEqual([expect.stringMatching(/6.md.*5 deep/), expect.stringMatching(/gone.md.*no such/)]);
    const flat = Object.fromEntries(Object.keys(files).map((name) => [name, 'x']));
    const wide = guidesOf(scratch({ ...flat, 'AGENTS.md': `@${Object.keys(flat).join(' @')}` }));
    expect([wide.paths.length, wide.notices]).toEqual([51, [expect.stringMatching(/50.md.*at most 50/)]]);
  });

  test('no secret file and nothing outside the folder is read, by any name', () => {
    const top = scratch({ 'out.md': 'LEAK', 'p/.env': 'LEAK', 'p/.git/config': 'LEAK', 'p/key.pem': 'LEAK' });
    const root = join(top, 'p');
    const paths = ['.env', '.git/config', 'key.pem', 'env.md', 'out.md', '../out.md', join(top, 'out.md'), '~/out.md'];
    put(root, { 'AGENTS.md': paths.map((path) => `@${path}`).join('\n') });
    symlinkSync('.env', join(root, 'env.md'));
    symlinkSync('.env', join(root, 'AGENTS.override.md'));
    symlinkSync('../out.md', join(root, 'out.md'));
    const { text, notices } = guidesOf(root, { userHome: top });
    expect(text).not.toContain('LEAK');
    expect(notices).toEqual(['AGENTS.override.md', ...paths].map((path) => expect.stringContaining(path)));
  });

  test('the user’s own guide imports from the data folder, but not its keys', () => {
    const home = scratch({ 'AGENTS.md': '@style.md @secrets.json', 'style.md': 'Be brief.', 'secrets.json': '{}' });
    expect(guidesOf(scratch(), { home }).paths).toEqual([join(home, 'AGENTS.md'), join(home, 'style.md')]);
  });

  test('a folder’s guide brings its imports, except what the system prompt holds', async () => {
    const folder = scratch({
      'AGENTS.md': 'Use tabs.',
      'api/CLAUDE.md': '@../AGENTS.md @../docs/sql.md',
      'docs/sql.md': 'No raw SQL.',
      'api/a.py': 'a',
    });
    const model = await scriptedModel([call('read_file', { path: 'api/a.py' }), say('Done.')]);
    await openJunior(model).chat(folder).work('Go');
    const sent = JSON.stringify(model.requests.at(-1)?.body.messages);
    expect(sent.match(/Use tabs|No raw SQL/g)).toEqual(['Use tabs', 'No raw SQL']);
  });
});

describe('guides above a package', () => {
  const files = {
    'AGENTS.md': 'Beyond.',
    'repo/AGENTS.md': 'Top. @docs/all.md @packages/api/rules.md @../AGENTS.md',
    'repo/docs/all.md': 'All.',
    'repo/packages/CLAUDE.md': 'Middle.',
    'repo/packages/web/AGENTS.md': 'Sibling.',
    'repo/packages/api/AGENTS.md': 'Own. @../../AGENTS.md',
    'repo/packages/api/rules.md': 'Rules.',
  };
  function monorepo(git: Record<string, string> = REPOSITORY) {
    const top = join(scratch(files), 'repo');
    put(top, git);
    return { top, api: join(top, 'packages/api') };
  }

  test.each([REPOSITORY, { '.git': 'gitdir: ../elsewhere\n' }])('come first, from the top that %j marks', (git) => {
    expect(guidesOf(monorepo(git).api)).toMatchObject({
      paths: ['../../AGENTS.md', '../../docs/all.md', 'rules.md', '../CLAUDE.md', 'AGENTS.md'],
      notices: [expect.stringMatching(/imports \.\.\/AGENTS.md.*outside/)],
    });
  });

  test('are not looked for without a repository, above a repository of its own, or in a home folder', () => {
    const [nested, home] = [monorepo(), monorepo()];
    put(nested.api, REPOSITORY);
    const found = [guidesOf(monorepo({}).api), guidesOf(nested.api), guidesOf(home.api, { userHome: home.top })];
    expect(found.map(({ paths }) => paths)).toEqual([['AGENTS.md'], ['AGENTS.md'], ['AGENTS.md']]);
  });

  test.each(['write', 'sandbox'] as const)('reach the model under %s access', async (access) => {
    const model = await scriptedModel([say('Done.')]);
    await openJunior(model).chat(monorepo().api, access).work('Go');
    expect(model.requests[0]?.body.messages[0]?.content).toMatch(/Top\..*Rules\..*Middle\..*Own\./s);
  });
});
