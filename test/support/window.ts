/** The built window on the real engine, for browser tests. With JUNIOR_TEST_ELECTRON=1 it is the desktop app. */
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import axe from 'axe-core';
import { expect, onTestFinished } from 'vitest';
import type { Access } from '../../src/protocol/files.ts';
import type { Settings } from '../../src/protocol/settings.ts';
import type { ParamsOf, RequestName } from '../../src/protocol/wire.ts';
import { scratch } from './folders.ts';
import { askEngine, launchWindow } from './window-process.ts';

export { inElectron } from './window-process.ts';

type Options = {
  /** Connected before the test starts. */
  model?: { baseUrl: string };
  /** Granted, and so the folder of the new chat on screen. */
  folder?: string;
  access?: Access;
  /** The independent review is off unless it is asked for, since it takes replies from the script. */
  settings?: Partial<Omit<Settings, 'limits'>> & { limits?: Partial<Settings['limits']> };
  home?: string;
  userHome?: string;
  env?: Record<string, string>;
};

/** Opens the window on a new chat. The test fails if the page throws, breaks its CSP or asks another host for anything. */
export async function openWindow({ model, folder, access = 'write', settings, ...rest }: Options = {}) {
  const { home = scratch(), userHome = scratch(), env } = rest;
  const launched = await launchWindow({ home, userHome, env });
  const { page } = launched;
  const faults: string[] = [];
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') console.log(await page.locator('body').ariaSnapshot().catch(String));
    await launched.close();
    expect(faults).toEqual([]);
  });
  page.setDefaultTimeout(45_000);
  page.on('pageerror', (error) => faults.push(error.stack ?? error.message));
  page.on('console', (line) => line.text().includes('Content Security Policy') && faults.push(line.text()));
  page.on(
    'request',
    (asked) => /^(?!http:\/\/127\.0\.0\.1:|blob:|data:)/.test(asked.url()) && faults.push(asked.url()),
  );

  const request = <Name extends RequestName>(name: Name, params: ParamsOf<Name>) => askEngine(page, name, params);
  const button = (name: string | RegExp) => page.getByRole('button', { name, exact: true });
  const composer = page.getByRole('textbox', { name: 'Message', exact: true });

  await request('settings/set', { review: false, ...settings });
  if (model) await request('models/connect', { baseUrl: model.baseUrl });
  if (folder) {
    await request('grant/set', { folder, access });
    await button(`Folder: ${basename(folder)}`).waitFor();
  }
  await composer.waitFor();

  return {
    ...launched,
    home,
    userHome,
    request,
    button,
    composer,
    timeline: page.getByRole('region', { name: 'Timeline' }),
    panel: page.getByRole('region', { name: 'Side panel' }),
    /** Types a message and presses Enter. */
    async send(text: string) {
      await composer.fill(text);
      await composer.press('Enter');
    },
    /** Waits until the text is on screen. */
    see: (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    /** The id of the chat on screen. */
    async chat() {
      await page.waitForURL(/#chat\/./);
      return new URL(page.url()).hash.slice('#chat/'.length);
    },
    /** Fails on anything that axe calls serious, in either theme. Saves screenshots too, if JUNIOR_SCREENSHOTS names a folder. */
    async audit(name: string) {
      const shots = process.env.JUNIOR_SCREENSHOTS;
      if (shots) mkdirSync(shots, { recursive: true });
      if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
      const found = [];
      for (const colorScheme of ['dark', 'light'] as const) {
        await page.emulateMedia({ colorScheme });
        for (const width of shots ? [900, 1440] : []) {
          await page.setViewportSize({ width, height: 900 });
          await page.waitForTimeout(300);
          await page.screenshot({ path: join(shots ?? '', `${name}-${colorScheme}-${width}.png`) });
        }
        const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ resultTypes: ['violations'] })");
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        found.push(
          ...serious.flatMap(({ id, nodes }) =>
            nodes.map((node) => `${colorScheme} ${id}: ${node.html}\n${node.failureSummary}`),
          ),
        );
      }
      expect.soft(found, `accessibility of ${name}`).toEqual([]);
    },
  };
}
