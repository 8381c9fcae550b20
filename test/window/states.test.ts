import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { call, hang, refuse, say, scriptedModel, together } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

type Window = Awaited<ReturnType<typeof openWindow>>;

const visit = ({ page }: Window, place: string) => page.evaluate((hash) => location.assign(hash), `#${place}`);

/** The regions whose content is wider than they are. */
const overflowing = ({ page }: Window) =>
  page
    .locator('body, .sidebar, .screen, .side-panel, .dock, .virtual-list, [role=tabpanel]')
    .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth + 1).map((one) => one.className));

test('every empty screen says what to do next', { timeout: 300_000 }, async () => {
  const window = await openWindow();
  const { see, audit, request } = window;
  for (const [place, words] of [
    ['models', 'Start one below'],
    ['evals', 'Press New run'],
    ['harness', 'Grant a folder'],
    ['settings/folders', 'Grant a folder'],
    ['chat/unknown', 'Start a new chat'],
  ]) {
    await visit(window, place);
    await see(words);
    await audit(`empty-${place.replace('/', '-')}`);
  }

  const { folder } = await request('grant/set', { folder: scratch(), access: 'write' });
  await visit(window, `chat/${(await request('chat/create', { folder })).id}`);
  await see('Ask a question, or describe a change.');
  for (const tab of ['Checks', 'Trace', 'Context']) {
    await window.page.getByRole('tab', { name: tab }).click();
    await window.panel.locator('.empty').waitFor();
    await audit(`empty-${tab.toLowerCase()}`);
  }
  await window.send('Hello');
  await window.button('Choose a model').waitFor();
  await audit('no-model');
});

test('long names, plans, lines and errors stay inside a narrow window', { timeout: 300_000 }, async () => {
  const word = 'AVeryLongNameWithNoPlaceToBreakIt'.repeat(4);
  const path = `${'deeply/nested/'.repeat(6)}${word}.ts`;
  const lines = Array.from({ length: 600 }, (_, n) => `export const v${n} = '${n % 50 === 0 ? word : n}';\n`).join('');
  const small = Array.from({ length: 15 }, (_, n) => call('write_file', { path: `notes/${n}.txt`, content: `${n}\n` }));
  const cells = (text: string) => `|${` ${text} |`.repeat(12)}\n`;
  const model = await scriptedModel([
    call('plan', { steps: Array.from({ length: 30 }, (_, n) => `Step ${n}: ${word} ${'and more '.repeat(n)}`) }),
    call('plan', { steps: [`Write ${path}`] }),
    together(call('write_file', { path, content: lines }), ...small),
    say('Written.'),
    say(`${word}\n\n${cells('Heading')}${cells('---')}${cells('value')}\n\`\`\`ts\n${word}\n\`\`\``),
    refuse(400, `${word} `.repeat(20)),
    hang({ reasoning: 'Let me think this over. '.repeat(200) }),
  ]);
  const window = await openWindow({ model, folder: scratch(), settings: { approvals: 'plan' } });
  const { page, button, send, see } = window;
  async function check(name: string) {
    await window.audit(name);
    await page.setViewportSize({ width: 900, height: 700 });
    await expect.poll(() => overflowing(window), { message: name }).toEqual([]);
  }

  await send(`${word}\n${'A long request, line after line.\n'.repeat(25)}`);
  await button(/^Approve plan/).waitFor();
  await check('long-plan');
  await send('One step is enough');
  await see('Revised plan');
  await button(/^Approve plan/).click();
  await see('16 files changed');
  await check('long-answer');
  await send('Again');
  await button('Resume').waitFor();
  await check('long-error');
  await button('Resume').click();
  await see('Let me think this over.');
  await check('long-thought');
});
