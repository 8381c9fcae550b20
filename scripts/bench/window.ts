/** How quick the built window stays: with a long chat, a fast stream, a huge diff, and nothing to do. */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Page } from 'playwright-core';
import { openApp } from '../../src/app/app.ts';
import { call, type ScriptedServer, say, startScriptedServer } from '../../test/support/scripted-server.ts';
import { askEngine, type Launch, launchWindow } from '../../test/support/window-process.ts';
import { median } from './figures.ts';

/** The longest task of the page's main thread: by the clock, and in CPU time, which a busy machine does not stretch. */
export type LongestTask = { ms: number; cpuMs: number };

export type WindowFigures = {
  /** From the click to the last answer on screen, as medians. */
  open: { shortMs: number; longMs: number; ratio: number };
  stream: LongestTask & { tokensPerSecond: number };
  diffScroll: LongestTask & { lines: number; medianFrameMs: number };
  /** Percent of one core. The engine's is known only on Linux. */
  idle: { pagePercent: number; enginePercent?: number };
};

const ROUNDS = 9;
const DIFF_LINES = 5_000;
const IDLE_MS = 10_000;
const ANSWER = 'That is the last of them.';
const SECTION = `## Sessions\n\nEach request gets its **own** session from \`get_db\`, which closes it afterwards.\n\n- commit in the handler\n- roll back on any error\n\n\`\`\`python\n${'def get_db():\n    yield SessionLocal()  # closed by the caller\n'.repeat(4)}\`\`\`\n\n`;

export async function measureWindow(): Promise<WindowFigures> {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'junior-bench-')));
  const places = { home: join(scratch, 'data'), userHome: scratch };
  const model = await startScriptedServer([], { context: 1_000_000 });
  try {
    await recordChats(places, model);
    const { page, close, enginePid } = await launchWindow(places);
    try {
      await askEngine(page, 'models/connect', { baseUrl: model.baseUrl });
      const open = await measureOpening(page);
      const diffScroll = await measureDiff(page);
      const stream = await measureStream(page, model);
      return { open, stream, diffScroll, idle: await measureIdle(page, await enginePid()) };
    } finally {
      await close();
    }
  } finally {
    await model.close();
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Runs real tasks. The long chat is one task of about 100 events, stored again and again. */
async function recordChats(places: Launch, model: ScriptedServer): Promise<void> {
  const grant = { folder: join(places.userHome, 'project'), access: 'write' } as const;
  const source = (name: string): string =>
    Array.from({ length: DIFF_LINES / 2 }, (_, n) => `export const ${name}${n} = scale(${n}, 'px');\n`).join('');
  mkdirSync(grant.folder);
  writeFileSync(join(grant.folder, 'sizes.ts'), source('width'));
  const app = openApp(places, () => ({ models: { endpoint: async () => ({ baseUrl: model.baseUrl }) } }));
  app.store.grants.put(grant.folder, grant);
  async function work(title: string): Promise<string> {
    const { id } = app.engine.chats.create(grant, { title });
    app.engine.send(id, { text: 'Go through the notes', planning: false, approvals: 'plan' });
    const { status, pause } = await app.engine.settled(id);
    if (status !== 'idle') throw new Error(`The recorded task is ${status}. ${pause?.message}`);
    return id;
  }
  try {
    for (let n = 0; n < 11; n++) {
      model.push(call('write_file', { path: `note-${n}.md`, content: SECTION }), {
        ...call('read_file', { path: `note-${n}.md` }),
        text: `Note ${n} is **written**.`,
      });
    }
    model.push(say(ANSWER));
    const recorded = app.store.log
      .line(app.engine.chats.get(await work('Short')).head)
      .map(({ id, parent, at, ...body }) => body);
    const task = recorded.filter(({ type }) => type !== 'chat.opened');
    const long = app.engine.chats.create(grant, { title: 'Long' });
    for (let events = 0; events < 10_000; events += task.length) long.append(...task);

    model.push(
      call('read_file', { path: 'sizes.ts' }),
      call('write_file', { path: 'sizes.ts', content: source('height') }),
      say(ANSWER),
    );
    await work('Diff');
  } finally {
    await app.close();
  }
}

async function open(page: Page, title: string): Promise<number> {
  await page.getByRole('button', { name: 'New chat', exact: true }).click();
  await sleep(300);
  return page.getByRole('button', { name: title, exact: true }).evaluate(async (link: HTMLElement) => {
    const start = performance.now();
    link.click();
    const shown = (): boolean =>
      [...document.querySelectorAll('[data-kind=finish]')].some(
        (row) => row.checkVisibility({ visibilityProperty: true }) && row.getBoundingClientRect().top < innerHeight,
      );
    while (!shown()) await new Promise(requestAnimationFrame);
    return performance.now() - start;
  });
}

async function measureOpening(page: Page): Promise<WindowFigures['open']> {
  const [short, long]: [number[], number[]] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    short.push(await open(page, 'Short'));
    long.push(await open(page, 'Long'));
  }
  return { shortMs: median(short), longMs: median(long), ratio: median(long) / median(short) };
}

async function longestTask(page: Page, during: () => Promise<void>): Promise<LongestTask> {
  type Traced = { name: string; pid: number; tid: number; dur?: number; tdur?: number; args?: { name?: string } };
  const devtools = await page.context().newCDPSession(page);
  const events: Traced[] = [];
  devtools.on('Tracing.dataCollected', ({ value }) => events.push(...(value as unknown as Traced[])));
  await devtools.send('Tracing.start', { categories: '-*,disabled-by-default-devtools.timeline' });
  await during();
  await Promise.all([
    new Promise((done) => devtools.once('Tracing.tracingComplete', done)),
    devtools.send('Tracing.end'),
  ]);
  const threads = events.filter(({ args }) => args?.name === 'CrRendererMain');
  const tasks = events.filter(
    ({ name, pid, tid }) => name === 'RunTask' && threads.some((main) => main.pid === pid && main.tid === tid),
  );
  if (tasks.length === 0) throw new Error('The trace holds no task of the page.');
  const most = (time: 'dur' | 'tdur'): number =>
    tasks.reduce((longest, task) => Math.max(longest, task[time] ?? 0), 0) / 1_000;
  return { ms: most('dur'), cpuMs: most('tdur') };
}

async function measureDiff(page: Page): Promise<WindowFigures['diffScroll']> {
  await open(page, 'Diff');
  const diff = page.locator('.side-panel .diff-body');
  await diff.locator('.diff-line').first().waitFor();
  let frames: number[] = [];
  const longest = await longestTask(page, async () => {
    frames = await diff.evaluate(async (list) => {
      const times: number[] = [];
      while (list.scrollTop + list.clientHeight < list.scrollHeight - 1) {
        const start = performance.now();
        list.scrollBy(0, 200);
        await new Promise(requestAnimationFrame);
        times.push(performance.now() - start);
      }
      return times;
    });
  });
  await diff.getByText(`height${DIFF_LINES / 2 - 1}`).waitFor();
  return { ...longest, lines: DIFF_LINES, medianFrameMs: median(frames) };
}

async function measureStream(page: Page, model: ScriptedServer): Promise<WindowFigures['stream']> {
  await open(page, 'Short');
  const text = SECTION.repeat(20);
  const started = Promise.withResolvers<void>();
  // Timers run late, so pieces of two tokens are sent a little more often than every 10 ms.
  model.push(() => {
    started.resolve();
    return { ...say(text), pieceSize: 8, pieceMs: 8 };
  });
  const chat = new URL(page.url()).hash.split('/')[1] ?? '';
  await askEngine(page, 'chat/send', { chat, text: 'Explain sessions', planning: false });
  await started.promise;
  const longest = await longestTask(page, async () => {
    while (!model.requests.at(-1)?.finishedAt) await sleep(100);
    await sleep(1_000);
  });
  const { arrivedAt = 0, finishedAt = 0 } = model.requests.at(-1) ?? {};
  return { ...longest, tokensPerSecond: text.length / 4 / ((finishedAt - arrivedAt) / 1_000) };
}

async function measureIdle(page: Page, enginePid: number): Promise<WindowFigures['idle']> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable');
  const schedule = `/proc/${enginePid}/schedstat`;
  async function usedMs(): Promise<{ page: number; engine: number }> {
    const { metrics } = await devtools.send('Performance.getMetrics');
    const engine = existsSync(schedule) ? Number.parseInt(readFileSync(schedule, 'utf8'), 10) / 1e6 : Number.NaN;
    return { page: (metrics.find(({ name }) => name === 'ProcessTime')?.value ?? Number.NaN) * 1_000, engine };
  }
  // Both processes collect their garbage a while after work.
  await sleep(3 * IDLE_MS);
  const before = await usedMs();
  await sleep(IDLE_MS);
  const after = await usedMs();
  const percent = (part: 'page' | 'engine'): number => ((after[part] - before[part]) / IDLE_MS) * 100;
  return { pagePercent: percent('page'), enginePercent: existsSync(schedule) ? percent('engine') : undefined };
}

if (import.meta.main) console.log(await measureWindow());
