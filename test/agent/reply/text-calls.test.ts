import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { liveText } from '../../../src/agent/reply/live.ts';
import { BARE, MARKED, made, read } from './replies.ts';

const FORMS = Object.entries({ ...MARKED, ...BARE });
const FILE = { path: 'src/печь.py', content: '  if a < b:\n\tprint("it\'s \\d", {1: [2]})\n\n' };
const DELETE = MARKED.Hermes('delete_file', { path: 'a.txt' });

describe.each(FORMS)('a call written as %s', (_, spell) => {
  test('is made, with its content intact and a warning about the parser', () => {
    const reply = read({ content: spell('write_file', FILE) });
    expect(made(reply)).toEqual([['write_file', FILE]]);
    expect(reply.text).toBe('');
    expect(reply.repairs).toEqual([{ kind: 'text-call', note: expect.stringContaining('parser') }]);
  });

  test('takes its types from the schema', () => {
    const args = { path: '2024', limit: 5 };
    expect(made(read({ content: spell('read_file', args) }))).toEqual([['read_file', args]]);
  });

  test('never runs with part of its content, wherever it is cut and whatever the finish reason', () => {
    const whole = spell('write_file', FILE);
    for (let length = 0; length < whole.length; length++) {
      const content = whole.slice(0, length);
      expect(read({ content, finish: 'length' }).calls).toEqual([]);
      for (const call of read({ content }).calls) expect([FILE.content, undefined]).toContain(call.args.content);
    }
  });

  test('is not made from inside an explanation, a code block or a thought', () => {
    const call = spell('delete_file', { path: 'a.txt' });
    for (const content of [
      `A call is written like this:\n\n\`\`\`\`\n${call}\n\`\`\`\`\n`,
      `The log has ${call} on line 3.`,
    ]) {
      expect(read({ content })).toEqual({ text: content.trim(), reasoning: '', calls: [], repairs: [] });
    }
    for (const content of [`<think>\n${call}\nNo.</think>Kept.`, `${call}\nNo.\n</think>\n\nKept.`]) {
      expect(read({ content })).toMatchObject({ text: 'Kept.', reasoning: `${call}\nNo.`, calls: [] });
    }
    expect(read({ reasoning: call, content: 'Kept.' })).toMatchObject({ text: 'Kept.', calls: [] });
    expect(read({ reasoning: call })).toMatchObject({ fault: 'empty', calls: [] });
  });
});

describe.each(Object.entries(MARKED))('calls announced as %s', (form, spell) => {
  test('follow thinking and words, several at a time', () => {
    const calls = ['a', 'b'].map((path) => spell('delete_file', { path })).join('\n');
    const reply = read({ content: `<think>Hm.</think>\nIt looks like both are unused.\n${calls}` });
    expect(reply).toMatchObject({ text: 'It looks like both are unused.', reasoning: 'Hm.' });
    expect(made(reply)).toEqual(['a', 'b'].map((path) => ['delete_file', { path }]));
  });

  test('can write a file that itself holds call markup', () => {
    const inner = Object.entries(MARKED).filter(([name]) => name !== form || !name.includes('Gemma'));
    const examples = inner.map(([, other]) => other('delete_file', { path: 'x' }));
    const args = { path: 'doc.md', content: `${examples.join('\n')}\n</think>\n\`\`\`\n</parameter> <think>` };
    expect(made(read({ content: spell('write_file', args) }))).toEqual([['write_file', args]]);
  });

  test('show no markup while they stream', () => {
    const whole = `<think>Hm.</think>Reading.\n${spell('read_file', { path: 'a' })}`;
    for (let length = 0; length <= whole.length; length++) {
      const { text, reasoning } = liveText(whole.slice(0, length), 'native');
      expect('Reading.'.slice(0, text.length)).toBe(text);
      expect('Hm.'.slice(0, reasoning.length)).toBe(reasoning);
    }
  });
});

test('calls with no marker come several at a time', () => {
  const both = [
    ['read_file', { path: 'a' }],
    ['list_files', {}],
  ];
  for (const content of [
    '{"name":"read_file","parameters":{"path":"a"}}; {"name":"list_files","parameters":{}}',
    '[{"name":"read_file","arguments":{"path":"a"}}, {"name":"list_files"}]',
    "[read_file(path='a'), list_files()]",
    '<tools>{"name":"read_file","arguments":{"path":"a"}}</tools>\n<tools>{"name":"list_files"}</tools>',
  ]) {
    expect(made(read({ content }))).toEqual(both);
  }
});

test.each([
  '{"name":"Ada","arguments":{"age":3}}',
  '{"name":"delete_file","description":"Deletes.","parameters":{"path":{"type":"string"}}}',
  'Here it is:\n{"name":"delete_file","arguments":{"path":"a"}}',
  'read_file(path) reads a file.',
  'Qwen wraps calls in <tool_call> tags, and thoughts in <think> and </think>.',
  `Use \`${DELETE.replaceAll('\n', '')}\``,
  `> ${DELETE.replaceAll('\n', '')}`,
  '[1, 2, 3]',
  'Thinking ends at the </think> tag.',
  `Вот так.\n\n    ${DELETE.replaceAll('\n', '')}`,
])('%j is an answer', (content) => {
  expect(read({ content })).toEqual({ text: content, reasoning: '', calls: [], repairs: [] });
});

test('with no tools on offer, markup is only text', () => {
  expect(read({ content: DELETE }, { tools: [] })).toMatchObject({ text: DELETE, calls: [] });
});

describe.each([
  ['For example', "But I won't run that."],
  ["I'll delete it", 'Done.'],
  ['Zum Beispiel', 'alles klar?'],
  ['Например', 'Но я не буду.'],
  ['例如', '但我不会运行。'],
  ['على سبيل المثال', 'تم'],
])('between %j and %j, only its place tells what a call is for', (before, after) => {
  const LIST = MARKED.Hermes('list_files', {});
  const outcome = (content: string) => {
    const reply = read({ content });
    return reply.fault ?? (reply.calls.length > 0 ? 'made' : 'shown');
  };

  test.each<[string, (call: string) => string, string, string]>([
    ['last, on its own line', (call) => `${before}:\n${call}\n`, 'made', 'made'],
    ['inside a sentence', (call) => `${before} ${call} ${after}`, 'shown', 'shown'],
    ['in an indented block', (call) => `${before}:\n\n    ${call}`, 'shown', 'shown'],
    ['in a code block', (call) => `${before}:\n\`\`\`\n${call}\n\`\`\``, 'shown', 'shown'],
    ['between two lines', (call) => `${before}:\n${call}\n${after}`, 'unclear', 'made'],
    ['first', (call) => `${call}\n\n${after}`, 'unclear', 'made'],
    ['at the start of a sentence', (call) => `${call} ${after}`, 'unclear', 'made'],
    ['at the end of a sentence', (call) => `${before} ${call}`, 'unclear', 'made'],
    ['glued to a sentence', (call) => `${before}${call}`, 'unclear', 'made'],
    ['before words and a last call', (call) => `${call}\n${after}\n${DELETE}`, 'unclear', 'made'],
    ['inside a sentence, before a last call', (call) => `${before} ${call} ${after}\n${LIST}`, 'unclear', 'unclear'],
  ])('%s', (_, place, writing, reading) => {
    expect([outcome(place(DELETE)), outcome(place(LIST))]).toEqual([writing, reading]);
  });

  test.each(['new Mistral', 'GLM', 'gpt-oss', 'Gemma 4', 'Llama 4'])('glued on, as %s does it', (form) => {
    expect(outcome(`${before}${MARKED[form]?.('delete_file', { path: 'a' })}`)).toBe('made');
  });

  test('an unclear reply is kept whole, and the second one is an answer', () => {
    const content = `${before}:\n${DELETE}\n${after}`;
    expect(read({ content })).toMatchObject({ fault: 'unclear', text: content, calls: [] });
  });
});

test('no writing call runs with words after it, in any form', async () => {
  const words = fc.string({ unit: fc.constantFrom(...'aZя字 \n.:') });
  await fc.assert(
    fc.property(fc.constantFrom(...FORMS), words, words, ([, spell], before, after) => {
      const content = `${before}${spell('delete_file', { path: 'a' })}${after}x`;
      expect(read({ content }).calls.filter(({ problem }) => !problem)).toEqual([]);
    }),
    { seed: 3, numRuns: 600 },
  );
});

test('an announced call that cannot be read never passes for an answer', () => {
  expect(read({ content: 'On it.\n<tool_call>\n???\n</tool_call>' })).toMatchObject({
    text: 'On it.',
    fault: 'malformed',
  });
  const { calls } = read({
    content: '<tool_call>{"name":"write_file","arguments":{"content":"say("hi")"}}</tool_call>',
  });
  expect(calls).toMatchObject([{ name: 'write_file', args: {}, problem: expect.stringContaining('\\"') }]);
});

test('an unescaped quote never shortens a file', () => {
  for (const text of ['x = "</b>', 'x = "}}', 'x = "}} + y']) {
    const call = `{"name":"write_file","arguments":{"path":"a","content":"${text}"}}`;
    for (const content of [call, `<tool_call>${call}</tool_call>`, `[TOOL_REQUEST]${call}[END_TOOL_REQUEST]`]) {
      expect(read({ content }).calls.filter(({ problem }) => !problem)).toEqual([]);
    }
  }
});

test('an announced call to an unknown tool is kept, so that the model can be told', () => {
  expect(made(read({ content: MARKED.Hermes('launch', {}) }))).toEqual([['launch', {}]]);
});

test('a missing closing tag is forgiven where it leaves no doubt', () => {
  const args = { path: 'a', content: 'x <parameter=k> y' };
  const whole = MARKED['Qwen XML']('write_file', args);
  const plain = MARKED['Qwen XML']('delete_file', { path: 'a' });
  expect(made(read({ content: whole }))).toEqual([['write_file', args]]);
  expect(made(read({ content: whole.replace('</parameter>\n', '') }))).toEqual([['write_file', args]]);
  expect(made(read({ content: plain.replace('</parameter>\n', '') }))).toEqual([['delete_file', { path: 'a' }]]);
});

test('a call that arrives both parsed and as text is made once', () => {
  const reply = read({ content: DELETE, calls: [{ name: 'delete_file', arguments: '{"path":"a.txt"}' }] });
  expect(reply).toMatchObject({ text: '', calls: [{ name: 'delete_file' }], repairs: [] });
});

test("gpt-oss's channels become thinking and answer", () => {
  const content =
    '<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Four.<|return|>';
  expect(read({ content })).toMatchObject({ text: 'Four.', reasoning: 'Hm.' });
});

test('any text survives every form', async () => {
  await fc.assert(
    fc.property(fc.constantFrom(...FORMS), fc.string({ unit: 'grapheme' }), fc.string(), ([, spell], wide, ascii) => {
      const args = { path: 'a', content: `${ascii}\n${wide}` };
      expect(made(read({ content: spell('write_file', args) }))).toEqual([['write_file', args]]);
    }),
    { seed: 1, numRuns: 600 },
  );
});

test('no jumble of markup throws, and a reply with a fault has no calls', async () => {
  const pieces = FORMS.flatMap(([, spell]) => spell('write_file', FILE).split(/(?=[<[{"])/));
  await fc.assert(
    fc.property(fc.array(fc.constantFrom(...pieces, '<think>', '</think>', '```\n'), { maxLength: 25 }), (parts) => {
      const reply = read({ content: parts.join('') });
      liveText(parts.join(''), 'native');
      expect(reply.fault ? reply.calls.length === 0 : reply.text !== '' || reply.calls.length > 0).toBe(true);
    }),
    { seed: 2, numRuns: 1_500 },
  );
});

test('a reply in the voice of a tool is no answer, but an answer may mention that markup', () => {
  expect(read({ content: '<tool_response>\nEdited.\n</tool_response>' }).fault).toBe('malformed');
  expect(read({ content: 'Results arrive inside <tool_response> tags.' }).fault).toBeUndefined();
});

test('a copy of what stands in history for an unusable reply is no answer', () => {
  expect(read({ content: '…' }).fault).toBe('empty');
});

test('a family’s glued-on marker makes a writing call only where no space comes before it', () => {
  const call = '[TOOL_CALLS]delete_file[ARGS]{"path":"a.txt"}';
  expect(made(read({ content: `Removing it.${call}` }))).toEqual([['delete_file', { path: 'a.txt' }]]);
  expect(read({ content: `Mistral writes ${call}` })).toMatchObject({ calls: [], fault: 'unclear' });
});
