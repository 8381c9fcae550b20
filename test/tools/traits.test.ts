import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';
import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { replySchema } from '../../src/agent/reply/constrained.ts';
import { Intent, ToolTraits } from '../../src/protocol/tools.ts';
import { OWN_TOOLS } from '../../src/tools/own-tools.ts';

const SRC = join(import.meta.dirname, '../../src');

test("nothing outside the tools names one, but for the prompts and release 1's migration", () => {
  // Some names are ordinary words, and also a kind of intent or a type of input. They count where they stand as a name.
  const words = ['search', ...Intent.options.map(({ shape }) => shape.kind.value)];
  const spellings = OWN_TOOLS.map(({ name }) =>
    words.includes(name) ? `(?:[nN]ame|tool)(?: [!=]==|:) '${name}'` : `['"]${name}['"]|^\\s*${name}:`,
  );
  const naming = new RegExp(spellings.join('|'), 'gm');
  const files = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
    .map((file) => file.replaceAll(sep, '/'))
    .filter((file) => /\.tsx?$/.test(file));
  const namesIn = (file: string) => readFileSync(join(SRC, file), 'utf8').match(naming) ?? [];
  expect(files.filter((file) => file.startsWith('tools/')).flatMap(namesIn)).toHaveLength(OWN_TOOLS.length);
  const others = files.filter((file) => !/^(tools\/|store\/release-1)/.test(file));
  expect(others.flatMap((file) => namesIn(file).map((name) => `${file}: ${name}`))).toEqual([]);
});

test.each(OWN_TOOLS)('the traits of $name speak only of its arguments, and the manual lists it', (tool) => {
  const { subject, paths = [], revisions = [], verbatim = [], hooks = {}, aliases } = ToolTraits.parse(tool.traits);
  const filled = JSON.stringify(hooks).match(/(?<=\{)\w+(?=\})/g) ?? [];
  const named = [...subject, ...paths, ...revisions, ...verbatim, ...filled];
  expect(named.filter((name) => !(name in tool.args.shape))).toEqual([]);
  expect(tool.readOnly || !aliases).toBe(true);
  expect(readFileSync(join(SRC, '../docs/reference/cli.md'), 'utf8')).toContain(`| \`${tool.name}\` |`);
});

test('a constrained reply takes only relative paths, but any revision', () => {
  const specs = OWN_TOOLS.map((tool) => ({ ...tool, parameters: z.toJSONSchema(tool.args, { io: 'input' }) }));
  const allows = new Ajv().compile(replySchema(specs, { message: false }));
  for (const target of ['HEAD~2:src/a.ts', 'main...topic', ':/fix', 'a.ts'])
    expect(allows({ name: 'git_inspect', arguments: { what: 'show', target } })).toBe(true);
  expect(['b', '/b'].map((to) => allows({ name: 'move_file', arguments: { path: 'a', to } }))).toEqual([true, false]);
});
