import { acceptSensors } from '../../src/checks/check-folder.ts';
import { SENSORS_PATH } from '../../src/protocol/checks.ts';
import type { WireRequest } from '../../src/protocol/model.ts';
import { repository } from '../support/folders.ts';
import { openJunior } from '../support/junior.ts';
import { call, type Script, type ScriptedOptions, say, scriptedModel } from '../support/model.ts';

export const GOAL = 'node --test';
export const [WRONG, RIGHT] = ['kg > 10 ? 20 : 5', 'kg >= 10 ? 20 : 5'];

export const rate = (fee: string) =>
  `// Fees.\n\nexport function rate(kg) {\n  return ${fee};\n}\n\nexport const unit = 'kg';\n`;
export const TEST = `import assert from 'node:assert';
import { test } from 'node:test';
import { rate } from './rate.mjs';

test('ten kilos are heavy', () => {
  assert.deepEqual([rate(1), rate(10)], [5, 20]);
});
`;

/** A project with one failing test. */
export const shop = (files = {}) => repository({ 'rate.mjs': rate(WRONG), 'rate.test.mjs': TEST, ...files });

export const write = (path: string, content: string) => call('write_file', { path, content });
export const setFee = (fee: string) => write('rate.mjs', rate(fee));
/** A focused attempt's answer. */
export const corrected = (fee: string) =>
  say(`The bound is wrong.\n\n\`\`\`js\nexport function rate(kg) {\n  return ${fee};\n}\n\`\`\``);

export const TESTS = { name: 'tests', level: 'step', role: 'tests', command: GOAL };
export const sensors = (...all: object[]) => ({ [SENSORS_PATH]: JSON.stringify({ sensors: all }) });

export const isFocused = (request: WireRequest) => !request.tools && !request.response_format;
export const hasEdited = ({ messages }: WireRequest) =>
  messages.some(
    (message) =>
      message.role === 'assistant' && message.tool_calls?.some(({ function: { name } }) => name === 'write_file'),
  );

/** Each fresh start with tools makes the next of `edits`, and then says that it is done. */
export function starts(edits: object[], focused = () => say('I cannot see it.')) {
  const left = [...edits];
  return (request: WireRequest) =>
    isFocused(request)
      ? focused()
      : hasEdited(request)
        ? say('Done.')
        : ((left.length > 1 ? left.shift() : left[0]) ?? say('Done.'));
}

type Options = { limits?: object; server?: ScriptedOptions; slots?: number; accept?: boolean; settings?: object };

export async function chatOn(
  folder: string,
  script: Script,
  { limits, server, slots, accept, settings }: Options = {},
) {
  const model = await scriptedModel(script, server);
  const junior = openJunior(model, {
    settings: { limits: { attempts: 4, ...limits }, ...settings },
    endpoint: { slots },
  });
  if (accept) await acceptSensors(junior.store, folder, () => {});
  const chat = junior.chat(folder);
  return {
    model,
    junior,
    chat,
    /** With no plan. */
    work: (until = [GOAL], text = 'Make the tests pass.') =>
      chat.send(text, { planning: false, approvals: 'plan', until }),
    end: () => chat.events('task.finished').at(-1),
    states: () => chat.events('attempt.ended').map(({ attempt }) => `${attempt.number} ${attempt.state}`),
    forms: () => chat.events('child.started').map(({ attempt }) => attempt?.form),
  };
}
