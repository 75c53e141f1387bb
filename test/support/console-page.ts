// The console in a browser, and what must hold of each of its screens.
import axe from 'axe-core';
import type { Browser, Locator, Page } from 'playwright-core';
import { expect } from 'vitest';

const MOST_TABS = 40;
const DESKTOP = { width: 1280, height: 800 };

// These run in the page. They are strings because the tests are compiled without the DOM's types.
const FOCUSED = 'document.activeElement';
const violations = (options: axe.RunOptions) => `axe.run(${JSON.stringify(options)}).then(({ violations }) =>
  violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => id + ': ' + html)))`;

/** A browser of one person's own. `faults` has each script error, broken policy, and request to another origin. */
export async function openTab(browser: Browser, origins: string[]) {
  const context = await browser.newContext({ viewport: DESKTOP });
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => message.text().includes('Content Security Policy') && faults.push(message.text()));
  page.on('request', (request) => origins.includes(new URL(request.url()).origin) || faults.push(request.url()));
  return { page, faults, close: () => context.close() };
}

/** axe-core finds nothing in light, nor too little contrast in dark, and a phone does not scroll sideways. */
export async function expectUsable(page: Page) {
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(axe.source);
  expect(await page.evaluate(violations({ resultTypes: ['violations'] }))).toEqual([]);
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 360, height: 740 });
  expect(await page.evaluate(violations({ resultTypes: ['violations'], runOnly: ['color-contrast'] }))).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize(DESKTOP);
}

export const focusedText = (page: Page) => page.evaluate<string>(`${FOCUSED}.textContent`);

/** Presses Tab until the element has the focus, and then Enter. */
export async function pressByKeyboard(wanted: Locator) {
  const page = wanted.page();
  await wanted.waitFor();
  for (let tabs = 0; (await wanted.and(page.locator(':focus')).count()) === 0; tabs++) {
    expect(tabs, `presses of Tab to reach ${wanted.toString()}`).toBeLessThan(MOST_TABS);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const heading = (page: Page, name: string) => page.getByRole('heading', { level: 1, name, exact: true });
export const region = (page: Page, name: string | RegExp) => page.getByRole('region', { name, exact: true });

/** Takes an action with the keyboard alone, and gives what its confirmation said. */
export async function act(page: Page, label: string, reason: string) {
  await pressByKeyboard(button(page, label));
  const dialog = page.getByRole('dialog', { name: `${label}?` });
  const said = await dialog.innerText();
  await page.keyboard.insertText(reason);
  await page.keyboard.press('Enter');
  await dialog.waitFor({ state: 'detached' });
  return said;
}
