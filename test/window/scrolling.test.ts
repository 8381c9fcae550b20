import { expect, test } from 'vitest';
import { scratch } from '../support/folders.ts';
import { call, say, scriptedModel } from '../support/model.ts';
import { openWindow } from '../support/window.ts';

type Window = Awaited<ReturnType<typeof openWindow>>;

const listOf = ({ timeline }: Window) => timeline.locator('.virtual-list').first();

const place = (window: Window) =>
  listOf(window).evaluate((box) => ({
    top: box.scrollTop,
    below: box.scrollHeight - box.scrollTop - box.clientHeight,
  }));

/** A chat of several pages, opened afresh, so that only its last page is loaded. */
async function longChat() {
  const folder = scratch(Object.fromEntries(Array.from({ length: 90 }, (_, n) => [`f${n}.txt`, `${n}\n`])));
  const read = (n: number) => ({ ...call('read_file', { path: `f${n}.txt` }), text: `Note ${n}.` });
  const answers = ['A third read.', 'Two thirds read.', 'All read.'];
  const model = await scriptedModel(
    answers.flatMap((answer, task) => [...Array.from({ length: 30 }, (_, n) => read(task * 30 + n)), say(answer)]),
  );
  const window = await openWindow({ model, folder, settings: { planning: false } });
  for (const [task, answer] of answers.entries()) {
    await window.send(task === 0 ? 'Read every file' : 'Go on');
    await window.timeline.locator('[data-kind=finish]').getByText(answer).waitFor();
  }
  await window.page.reload();
  await window.see('All read.');
  return window;
}

test('a long chat draws few rows, opens at its end and pages back to its start', async () => {
  const window = await longChat();
  const { page, button, see, timeline } = window;
  expect(await timeline.locator('.timeline-row').count()).toBeLessThan(90);
  await expect.poll(async () => (await place(window)).below).toBeLessThan(4);

  await timeline.hover();
  await expect
    .poll(async () => {
      await page.mouse.wheel(0, -1_500);
      return timeline.getByText('Read every file').count();
    })
    .toBe(1);
  await see('Note 0.');
  await button('Latest').click();
  await see('All read.');
});

test('the timeline stays at its end while steps fold and the window changes size', async () => {
  const prose = (n: number) =>
    Array.from({ length: 6 }, (_, k) => `Part ${n}.${k} ${'word '.repeat(k * 15)}`).join('\n\n');
  const names = ['a', 'b', 'c'];
  const model = await scriptedModel([
    call('plan', { steps: names.map((name) => `Write ${name}.txt`) }),
    ...names.flatMap((name, n) => [
      { ...call('write_file', { path: `${name}.txt`, content: name }), text: prose(n) },
      say(`${prose(n + 3)}\n\nWrote ${name}.`),
    ]),
    say(`${prose(6)}\n\nAll written.`),
  ]);
  const window = await openWindow({ model, folder: scratch(), settings: { approvals: 'plan' } });
  const { page, button, send, timeline } = window;
  await page.setViewportSize({ width: 1440, height: 600 });
  await send('Write three files');
  await button(/^Approve/).click();
  await timeline.locator('[data-kind=finish]').waitFor();
  for (const [width, height] of [
    [1440, 600],
    [900, 600],
    [1440, 700],
    [1440, 520],
    [700, 630],
    [1000, 600],
  ]) {
    await page.setViewportSize({ width, height });
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    await expect.poll(async () => (await place(window)).below).toBeLessThan(4);
    expect((await place(window)).top).toBeGreaterThan(0);
  }
});

test('what is being read stays where it is when an earlier page arrives', async () => {
  const window = await longChat();
  const list = listOf(window);
  await expect.poll(async () => (await place(window)).below).toBeLessThan(4);
  const { top: pagePx } = await place(window);
  // The note is measured in the frame that first draws it, before the page that this asks for can come.
  const { note, y } = await list.evaluate(async (box) => {
    box.dispatchEvent(new WheelEvent('wheel', { deltaY: -1 }));
    box.scrollTo(0, 0);
    await new Promise(requestAnimationFrame);
    const first = box.querySelector('[data-kind=text] p');
    return { note: first.textContent, y: first.getBoundingClientRect().y };
  });
  await expect.poll(async () => (await place(window)).top).toBeGreaterThan(pagePx / 2);
  await expect.poll(async () => (await list.getByText(note).boundingBox())?.y).toBeCloseTo(y, -1);
});

test('the timeline follows a stream until the user scrolls up, and then holds still', async () => {
  const lines = Array.from({ length: 4_000 }, (_, n) => `Line ${n} of many.\n\n`);
  const model = await scriptedModel([{ ...say(lines.join('')), pieceSize: 16, pieceMs: 40 }]);
  const window = await openWindow({ model });
  const { page, button, send } = window;
  const list = listOf(window);
  await send('Go on');
  await expect.poll(async () => (await place(window)).top).toBeGreaterThan(1_500);

  // The browser scrolls on a thread of its own, so where a turn of the wheel lands is not exact. It must stay there.
  const landing = await list.evaluateHandle((box) => {
    const seen = { last: box.scrollTop, top: null };
    box.addEventListener('scroll', () => {
      if (box.scrollTop < seen.last) seen.top = box.scrollTop;
      seen.last = box.scrollTop;
    });
    return seen;
  });
  await list.hover();
  await page.mouse.wheel(0, -600);
  await button('Latest').waitFor();
  const { below } = await place(window);
  await expect.poll(async () => (await place(window)).below).toBeGreaterThan(below + 500);
  expect((await place(window)).top).toBe((await landing.jsonValue()).top);

  await page.mouse.wheel(0, -100_000);
  await expect.poll(async () => (await place(window)).top).toBe(0);
  await button('Latest').click();
  await expect.poll(async () => (await place(window)).below).toBeLessThan(4);
  const { top } = await place(window);
  await expect.poll(async () => (await place(window)).top).toBeGreaterThan(top + 500);
});
