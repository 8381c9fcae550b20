import { expect, test } from 'vitest';
import { repository } from '../support/folders.ts';
import { call, hang, say, scriptedModel, think } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

const ANSWER = `Use a **set**:

\`\`\`python
def unique(items):
    return list(dict.fromkeys(items))  # keeps the order
\`\`\`

| Way | Keeps order |
|---|---|
| \`set\` | no |
| \`dict\` | yes |
`;

const lastSent = (model) => JSON.stringify(model.requests.at(-1).body.messages);

test('a first run connects to a server and chats with no folder', async () => {
  const model = await scriptedModel([think('Order may matter here.', say(ANSWER)), say('不客气。')]);
  const { page, button, composer, send, see, timeline, audit } = await openWindow();
  await see('Welcome to Junior');
  await button('Connect to a server…').first().waitFor();
  await audit('first-run');
  await button('Connect to a server…').first().click();
  await page.getByLabel('Address').fill(model.baseUrl);
  await button('Connect').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });

  await composer.fill('Как');
  await expect.poll(() => model.warmUps.length).toBe(1);
  await send('Как убрать дубликаты?');
  await timeline.getByRole('cell', { name: 'yes' }).waitFor();
  await button('Stop').waitFor({ state: 'detached' });
  await expect.poll(() => timeline.locator('strong').innerText()).toBe('set');
  await expect.poll(() => timeline.locator('.hljs-keyword').allInnerTexts()).toEqual(['def', 'return']);
  await button('Thought').click();
  await see('Order may matter here.');
  await button('Copy code').click();
  await button('Copied').waitFor();

  await send('谢谢');
  await see('不客气。');
  expect(lastSent(model)).toContain('Как убрать дубликаты?');
  await page.getByRole('button', { name: /^\S+ of 131k$/ }).click();
  await page.getByRole('table', { name: 'What fills the context' }).waitFor();
  await audit('answer');
});

test('a stream says what it is doing, queues a message, stops and resumes', async () => {
  const prefill = Promise.withResolvers();
  const model = await scriptedModel([
    { ...hang(think('Weighing the options', say('A first **half** of it '))), prefill: prefill.promise },
    say('Shorter, then.'),
  ]);
  const { button, send, see, timeline, audit } = await openWindow({ model });
  await send('Explain monads');
  await timeline.getByText(/Reading the prompt · \d+ s/).waitFor();
  prefill.resolve(null);
  await timeline.locator('strong', { hasText: 'half' }).waitFor();
  await timeline.getByText(/^Writing/).waitFor();
  await send('Keep it short');
  await see('queued');
  await audit('streaming');

  await button('Stop').click();
  await button('Resume').waitFor();
  await expect.poll(() => model.requests[0].aborted).toBe(true);
  await button('Resume').click();
  await see('Shorter, then.');
  expect(lastSent(model)).toContain('Keep it short');
});

test('model output stays text, and loads nothing', async () => {
  const model = await scriptedModel();
  const bait = `${model.baseUrl}/bait`;
  model.push(
    say(
      [
        `<img src="${bait}" onerror="document.title='ran'"> <b>raw</b>`,
        `![picture](${bait})`,
        '[script](javascript:document.title=1)',
        '<script>document.title="ran"</script>',
        'The end.',
      ].join('\n\n'),
    ),
  );
  const { page, send, see, timeline } = await openWindow({ model });
  await send('<i>Hello</i>');
  await see('The end.');
  await see('<b>raw</b>');
  await see('<i>Hello</i>');
  expect(await timeline.locator('img, script, b, i').count()).toBe(0);
  const links = await timeline
    .locator('a')
    .evaluateAll((all) => all.map((link) => [link.getAttribute('href'), link.getAttribute('target')]));
  expect(links).toEqual([[bait, '_blank']]);
  expect(await page.title()).toBe('Junior');
  expect(model.visits.filter((visit) => visit.includes('bait'))).toEqual([]);
});

test('code in an answer’s running text keeps its signs', async () => {
  const answer = 'See **pkg/__init__.py:3**, *.py and *.js, and [__x__](https://example.com/__x__).\n\n```\n__y__\n```';
  const { send, see, timeline } = await openWindow({ model: await scriptedModel([say(answer)]) });
  await send('Where?');
  await see('See pkg/__init__.py:3, *.py and *.js, and __x__.');
  expect(await timeline.locator('strong code').textContent()).toBe('pkg/__init__.py:3');
  expect(await timeline.getByRole('link', { name: '__x__' }).getAttribute('href')).toBe('https://example.com/__x__');
  expect((await timeline.locator('pre').textContent()).trim()).toBe('__y__');
});

test('the composer completes files, attaches logs, keeps its draft and leaves Enter to an input method', async () => {
  const folder = repository({ 'src/отчёт.py': 'x = 1\n', 'readme.md': 'Hi\n' });
  const model = await scriptedModel([call('read_file', { path: 'src/отчёт.py' }), say('It is set in src/отчёт.py:1.')]);
  const { page, button, composer, see, audit } = await openWindow({ model, folder });
  await composer.pressSequentially('看 @отч');
  await page.getByRole('option', { name: 'src/отчёт.py' }).waitFor();
  await audit('mention');
  await composer.press('Enter');
  await expect.poll(() => composer.inputValue()).toBe('看 @src/отчёт.py ');

  await composer.dispatchEvent('keydown', { key: 'Enter', isComposing: true, bubbles: true });
  await composer.evaluate((box) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text/plain', 'a line of a log\n'.repeat(80));
    box.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }));
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(
      new File([new Uint16Array([0xfeff, ...[...'ошибка\r\n'].map((letter) => letter.charCodeAt(0))])], 'build.log'),
    );
    dataTransfer.items.add(new File([new Uint8Array([1, 0, 2])], 'logo.bin'));
    box.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true, cancelable: true }));
  });
  await see('logo.bin is not text');
  await audit('attachments');

  await page.reload();
  await see('80 lines');
  await expect.poll(() => composer.inputValue()).toBe('看 @src/отчёт.py ');
  expect(model.requests).toEqual([]);
  await composer.press('Enter');
  await button('src/отчёт.py:1').waitFor();
  await button('Read src/отчёт.py').waitFor();
  expect(lastSent(model)).toContain('a line of a log');
  expect(lastSent(model)).toContain('ошибка\\n');
  await expect.poll(() => composer.inputValue()).toBe('');
});

test('chats run side by side, and can be searched, renamed and deleted', async () => {
  const slow = Promise.withResolvers();
  const model = await scriptedModel([{ ...say('Pelicans, mostly.'), wait: slow.promise }, say('Granite.')]);
  const { page, button, send, see, timeline } = await openWindow({ model });
  const titles = () => page.locator('.chat-item .truncate').allInnerTexts();
  await send('Birds');
  await expect.poll(() => model.requests.length).toBe(1);
  await button('Birds running').waitFor();
  await button('New chat').click();
  await page.getByRole('heading', { name: 'New chat' }).waitFor();
  await send('Rocks');
  await see('Granite.');
  await button('Birds running').waitFor();
  slow.resolve(null);
  await button('Birds').click();
  await timeline.getByText('Pelicans, mostly.').waitFor();

  await page.getByLabel('Search chats').fill('pelicans');
  await expect.poll(titles).toEqual(['Birds']);
  await page.getByLabel('Search chats').fill('');
  await button('Actions for Birds').click();
  await page.getByRole('menuitem', { name: 'Rename…' }).click();
  await page.getByLabel('Title').fill('Птицы');
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'Птицы' }).waitFor();

  await button('Chat actions').click();
  await page.getByRole('menuitem', { name: 'Delete…' }).click();
  await button('Delete').click();
  await expect.poll(titles).toEqual(['Rocks']);
  await page.getByRole('heading', { name: 'New chat' }).waitFor();
});

test('a wrong model is named with its likely fix, and the chat goes on', async () => {
  const model = await scriptedModel([say('Back again.')]);
  const { page, button, send, see, audit } = await openWindow({ model });
  await send('First');
  await see('Back again.');
  model.settings.model = 'another';
  await send('Second');
  await button('Check the model').waitFor();
  await expect.poll(() => page.getByRole('region', { name: 'Paused' }).innerText()).toContain('scripted');
  await audit('paused');
  model.settings.model = 'scripted';
  model.push(say('Second answer.'));
  await button('Resume').click();
  await see('Second answer.');
});
