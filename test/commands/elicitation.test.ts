import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { contentOf, fieldsIn } from '../../src/protocol/forms.ts';
import { openJunior } from '../support/junior.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { EVERYTHING, entry, listOf } from './servers.ts';

async function calling(tool: string, args = {}, options = {}) {
  const model = await scriptedModel([call(`mcp__all__${tool}`, args), say('Done.')]);
  const settings = { limits: { toolSeconds: 1 }, rules: [{ on: 'tool', match: 'mcp__all__*', verdict: 'allow' }] };
  const junior = openJunior(model, { settings, ...options });
  await junior.outside.import(listOf({ all: entry([EVERYTHING]) }));
  const chat = junior.chat(null);
  const working = chat.work('Ask me.');
  const { chats } = junior.engine;
  const form = () => vi.waitUntil(() => chats.view(chat.id).form, 30_000);
  const result = async () => (await working) && chat.events('tool.finished')[0].result;
  return { junior, chat, form, result, answer: ({ id }, answer) => chats.forms.answer(chat.id, id, answer) };
}

test('a form reaches the user, and the time that they take is not the server’s silence', async () => {
  const { form, answer, result } = await calling('trigger-elicitation-request');
  const asked = await form();
  expect(asked.server).toBe('all');
  await sleep(2_500);
  const fields = fieldsIn(asked.schema);
  const content = Object.assign(
    {},
    ...fields.map((field) => contentOf(field, field.name === 'name' ? 'Ада' : field.initial)),
  );
  answer(asked, { action: 'accept', content });
  expect((await result()).text).toContain('Name: Ада');
});

test('Stop takes the question away', async () => {
  const { form, junior, chat } = await calling('trigger-elicitation-request');
  await form();
  await junior.engine.stop(chat.id);
  expect(junior.engine.chats.view(chat.id).form).toBeUndefined();
});

test('with nobody there it is cancelled, and the chat says what was asked', async () => {
  const { chat, result } = await calling('trigger-elicitation-request', {}, { unattended: true });
  expect((await result()).text).toMatch(/cancel/i);
  expect(chat.events('notice.raised').at(-1).text).toContain('nobody was there to answer');
});

test.for([false, true])('a page to visit is shown, also where the call fails for it (%s)', async (errorPath) => {
  const url = 'https://example.invalid/consent';
  const { form, answer, result } = await calling('trigger-url-elicitation', { url, errorPath });
  const asked = await form();
  expect(asked.url).toMatch(/^https:/);
  answer(asked, { action: 'accept' });
  expect((await result()).text).toMatch(errorPath ? /Call it again/ : /accept/);
});

test('an address that could start a program is declined unseen', async () => {
  const { result } = await calling('trigger-url-elicitation', { url: 'file:///bin/sh' });
  expect((await result()).text).toMatch(/decline/);
});

test('a field says what is wrong with its answer', () => {
  const properties = {
    age: { type: 'integer', minimum: 1 },
    mail: { type: 'string', format: 'email' },
    ok: { type: 'boolean' },
  };
  const [age, mail, ok] = fieldsIn({ properties, required: ['age'] });
  expect([contentOf(age, '7'), contentOf(mail, ''), contentOf(ok, 'false')]).toEqual([{ age: 7 }, {}, { ok: false }]);
  for (const [text, fault] of [
    ['', 'is needed'],
    ['seven', 'must be a number'],
    ['0', '>=1'],
    ['1.000', 'two ways'],
  ])
    expect(() => contentOf(age, text)).toThrow(fault);
  expect(() => contentOf(mail, 'nobody')).toThrow('mail: Invalid email');
});
