import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { findSkills, listGuides, nestedGuides, readFrontMatter } from '../../src/guides/files.ts';
import { fitGuides, startingGuides } from '../../src/guides/prompt.ts';
import { estimateTokens } from '../../src/protocol/sizes.ts';
import { scratch } from '../support/folders.ts';

const places = (root = {}, home = {}, userHome = {}) => ({
  root: scratch(root),
  home: scratch(home),
  userHome: scratch(userHome),
  context: 32_000,
});
const skill = (name, description, more = '') =>
  `---\nname: ${name}\ndescription: ${description}\n${more}---\nThe body.\n`;
const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

describe('guides', () => {
  test('a project with none costs nothing', async () => {
    expect(await startingGuides(places({ 'a.txt': 'a' }))).toEqual({ text: '', guides: [], notices: [] });
  });

  test("the user's guide comes before the project's, with the rule on disagreements", async () => {
    const at = places({ 'AGENTS.md': 'Use tabs.' }, { 'AGENTS.md': 'Be brief.' });
    const { text, guides } = await startingGuides(at);
    expect(text).toMatch(/guide and a check disagree, ask.*Be brief\..*Use tabs\./s);
    expect(guides.map((guide) => guide.path)).toEqual([join(at.home, 'AGENTS.md'), 'AGENTS.md']);
  });

  test.each([
    [{ 'AGENTS.override.md': 'x', 'AGENTS.md': 'x', 'CLAUDE.md': 'x' }, 'AGENTS.override.md'],
    [{ 'AGENTS.md': 'x', 'CLAUDE.md': 'x' }, 'AGENTS.md'],
    [{ 'AGENTS.md': ' \n', 'CLAUDE.md': 'x' }, 'CLAUDE.md'],
    [{ 'AGENTS.md/a': 'x', '.claude/CLAUDE.md': 'x' }, '.claude/CLAUDE.md'],
  ])('of %j only %s is read', async (files, path) => {
    expect((await startingGuides(places(files))).guides.map((guide) => guide.path)).toEqual([path]);
  });

  test('files saved as UTF-16 with CRLF give the same prompt', async () => {
    const files = { 'AGENTS.md': 'Пиши кратко.\n简短。\n', '.agents/skills/a/SKILL.md': skill('a', 'Для тестов') };
    const saved = Object.fromEntries(Object.entries(files).map(([path, text]) => [path, utf16(text)]));
    expect(await startingGuides(places(saved))).toEqual(await startingGuides(places(files)));
  });

  test('a link is followed inside the folder, and reported when it leads out', async () => {
    const at = places({ 'docs/rules.md': 'Inside.', '.agents/skills/.keep': '' });
    const outside = scratch({ 'key.md': 'Secret.', 'SKILL.md': skill('out', 'Secret.') });
    symlinkSync(join(outside, 'key.md'), join(at.root, 'AGENTS.md'));
    symlinkSync('docs/rules.md', join(at.root, 'CLAUDE.md'));
    symlinkSync(outside, join(at.root, '.agents/skills/out'));
    const { text, notices } = await startingGuides(at);
    expect(text).toContain('Inside.');
    expect(text).not.toContain('Secret');
    expect(notices).toEqual([
      expect.stringMatching(/AGENTS.md.*outside/),
      expect.stringMatching(/out.SKILL.md.*outside/),
    ]);
  });

  test('a long guide is cut to suit the window, says where, and leaves a short one whole', async () => {
    const long = Array.from({ length: 2_000 }, (_, line) => `Rule ${line + 1}.`).join('\n');
    const at = places({ 'AGENTS.md': 'Use tabs.' }, { 'AGENTS.md': long });
    const { text, notices } = await startingGuides({ ...at, context: 8_192 });
    expect(estimateTokens(text)).toBeLessThan(1_200);
    expect(text).toMatch(/Rule (\d+)\.\n\[junior: cut after line \1 of 2000\].*Use tabs\./s);
    expect(notices).toEqual([expect.stringMatching(/cut after line \d+ of 2000/)]);
    expect((await startingGuides({ ...at, context: 128_000 })).notices).toEqual([]);
  });

  test('any guides fit any budget', async () => {
    const texts = fc.array(fc.string({ unit: 'binary', maxLength: 600, size: 'max' }), { maxLength: 4 });
    const fits = (all, budget) => {
      const { text } = fitGuides(
        all.map((text) => ({ path: 'g', text })),
        budget,
      );
      return text.isWellFormed() && estimateTokens(text) <= budget + 22 * all.length;
    };
    await fc.assert(fc.asyncProperty(texts, fc.nat(500), fits), { seed: 1 });
  });

  test('nested guides are those on the way to a path, outermost first', async () => {
    const at = places({
      'AGENTS.md': 'root',
      'api/AGENTS.md': 'api',
      'api/db/CLAUDE.md': 'db',
      'web/AGENTS.md': 'web',
      'node_modules/dep/AGENTS.md': 'dep',
    });
    const paths = ['api/db/user.py', 'api', '.', '../x', 'node_modules/dep/index.js'];
    expect(nestedGuides(at.root, paths).files.map((file) => file.text)).toEqual(['api', 'db']);
    const listed = (await listGuides(at)).map((guide) => guide.path).sort();
    expect(listed).toEqual(['AGENTS.md', 'api/AGENTS.md', 'api/db/CLAUDE.md', 'web/AGENTS.md']);
  });
});

describe('skills', () => {
  test("only names and descriptions enter the prompt, and the project's skill hides the user's", async () => {
    const at = places(
      { '.claude/skills/release/SKILL.md': skill('release', 'Cut a release') },
      {},
      {
        '.agents/skills/release/SKILL.md': skill('release', 'Mine'),
        '.codex/skills/pdf/SKILL.md': skill('pdf', 'PDFs'),
      },
    );
    const { text } = await startingGuides(at);
    expect(text.split('\n').slice(1)).toEqual([
      '- release (.claude/skills/release/SKILL.md): Cut a release',
      `- pdf (${join(at.userHome, '.codex/skills/pdf/SKILL.md')}): PDFs`,
    ]);
    expect((await startingGuides({ ...at, root: null })).text).toBe('');
  });

  test("the user's own skill may be a link", async () => {
    const at = places();
    const kept = scratch({ 'SKILL.md': skill('pdf', 'PDFs') });
    mkdirSync(join(at.home, 'skills'));
    symlinkSync(kept, join(at.home, 'skills/pdf'));
    expect((await findSkills(at)).skills).toEqual([{ name: 'pdf', description: 'PDFs', path: join(kept, 'SKILL.md') }]);
  });

  test('front matter is read as people write it', async () => {
    const { skills, notices } = await findSkills(
      places({
        '.agents/skills/colon/SKILL.md': skill('colon', 'Use when: a test\n  fails'),
        '.agents/skills/folded/SKILL.md': '---\ndescription: >\n  Two\n  lines\n---\n',
        '.agents/skills/manual/SKILL.md': skill('manual', 'Deploy', 'disable-model-invocation: true\n'),
        '.agents/skills/plain/SKILL.md': '# No front matter\n\n---\ndescription: no\n---\n',
      }),
    );
    expect(skills.map(({ name, description }) => [name, description])).toEqual([
      ['colon', 'Use when: a test fails'],
      ['folded', 'Two lines'],
    ]);
    expect(notices).toEqual([expect.stringMatching(/plain.*no description/)]);
  });

  test('any front matter gives a description of one line', async () => {
    const piece = fc.constantFrom('description:', 'name: ', '\n', '  ', '- ', '[', '"', '*a', '&a ', '|', '!!x ', 'é');
    const oneLine = async (pieces) =>
      !(await readFrontMatter(`---\n${pieces.join('')}\n---\n`)).description.includes('\n');
    await fc.assert(fc.asyncProperty(fc.array(piece), oneLine), { seed: 1, numRuns: 300 });
  });

  test('skills that do not fit are named to the user', async () => {
    const files = Array.from({ length: 40 }, (_, n) => [
      `.agents/skills/s${n}/SKILL.md`,
      skill(`s${n}`, 'word '.repeat(99)),
    ]);
    const { text, notices } = await startingGuides({ ...places(Object.fromEntries(files)), context: 8_192 });
    expect(estimateTokens(text)).toBeLessThan(600);
    expect(notices).toEqual([expect.stringMatching(/left out: .*s9\.$/)]);
  });
});
