import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinCommand, splitCommand } from '../../src/protocol/outside-servers.ts';
import { Problem } from '../../src/protocol/problem.ts';
import { readServerList } from '../../src/tools/hub/server-list.ts';
import { listOf } from './servers.ts';

const body = '"docs": {"command": "npx", "args": ["-y", "a//b,]"], "env": {"PORT": 80}}';
const launch = { transport: 'stdio', command: 'npx', args: ['-y', 'a//b,]'], env: { PORT: '80' } };

test.each([
  `{"mcpServers": {${body}}, "theme": "dark"}`,
  `\ufeff{\r\n\u00a0"mcpServers": {\r\n${body}\r\n}\r\n}\r\n`,
  `{ // mine\r "servers": { /* "old": {}, */ ${body}, // last\n }, "inputs": [], }`,
  `{"mcp": {"servers": {${body}}}}`,
  `\`\`\`json\n{"mcpServers": {${body}}}\n\`\`\``,
  `"mcpServers": {${body}}`,
  `${body},`,
  `{"mcp": {"docs": {"type": "local", "command": ["npx", "-y", "a//b,]"], "environment": {"PORT": "80"}}}}`,
])('reads %j', (text) => {
  expect(readServerList(text)).toEqual({ servers: [{ name: 'docs', launch, enabled: true }], problems: [] });
});

test('a bad entry is named and costs only itself', () => {
  const { servers, problems } = readServerList(
    listOf({
      web: { serverUrl: 'https://example.test/mcp', disabled: true },
      empty: {},
      flat: { command: 'a', args: '-y b' },
      old: { type: 'sse', url: 'https://example.test/sse' },
      file: { url: 'file:///a' },
    }),
  );
  expect(servers).toMatchObject([{ name: 'web', enabled: false, launch: { transport: 'http' } }]);
  expect(problems).toEqual([
    'empty: It has neither a "command" nor a "url".',
    'flat: "args": must be a list, such as ["-y", "name"]',
    expect.stringContaining('SSE'),
    'file: "url": The address must start with http:// or https://.',
  ]);
});

test.each([
  ['{"mcpServers": {"a": {"command": "x"', 'not valid JSON'],
  ['{\n"a": {"command": "C:\\Users\\x"}}', '(line 2)'],
  ['{"command": "npx"}', 'has no name'],
  ['{"mcpServers": []}', 'must be an object'],
  [`${'['.repeat(200_000)}${']'.repeat(200_000)}`, 'Expected a JSON object'],
  [`{${'/* "\\'.repeat(150_000)}`, 'not valid JSON'],
  [' '.repeat(1_000_001), 'at most'],
])('refuses bad list %#', (text, message) => {
  expect(() => readServerList(text)).toThrow(message);
});

test('a refusal does not quote the text', () => {
  expect(() => readServerList('{"a": hush}')).toThrow(/^(?!.*hush)/s);
});

test('any value survives reading, and any JSON is read or refused in words', async () => {
  const survives = fc.property(fc.array(fc.string({ unit: fc.constantFrom(...'a"\\/*,]}`\n\u00a0я') })), (args) => {
    expect(readServerList(listOf({ a: { command: 'x', args } })).servers[0]?.launch).toMatchObject({ args });
    expect(splitCommand(joinCommand(args))).toEqual(args);
  });
  const total = fc.property(fc.json(), (text) => {
    try {
      readServerList(text);
    } catch (error) {
      expect(error).toBeInstanceOf(Problem);
    }
  });
  await fc.assert(survives, { seed: 1 });
  await fc.assert(total, { seed: 1 });
});
