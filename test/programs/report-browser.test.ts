import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { renderReport } from '../../src/audit/report/index.js';
import type { AuditRecord } from '../../src/model/audit.js';
import { startBrowser } from '../support/browser.js';
import { fullRecord, weekendRecord } from '../support/report-records.js';

const HOSTILE = `"'></title></svg><script>document.title='ran'</script><img src="probe.png">&lt;\u001b[31m\u202e`;
const AS_SHOWN = HOSTILE.replace('\u001b', '\\u001b').replace('\u202e', '\\u202e');

// These run in the page. They are strings because the project is compiled without the DOM's types.
const TEXT_COLOURS = `[...document.body.querySelectorAll('*')]
  .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
  .map((element) => {
    const style = getComputedStyle(element);
    let behind = element;
    while (getComputedStyle(behind).backgroundColor === 'rgba(0, 0, 0, 0)') behind = behind.parentElement;
    const ground = element.matches('.pin-text')
      ? getComputedStyle(element.previousElementSibling).fill
      : getComputedStyle(behind).backgroundColor;
    return { text: element.textContent, ink: element.matches('text') ? style.fill : style.color, ground };
  })`;
const OVERFLOWING = `[...document.body.querySelectorAll(':not(defs, defs *)')]
  .filter((element) => {
    const { left, right } = element.getBoundingClientRect();
    return left < 0 || right > innerWidth;
  })
  .map((element) => element.outerHTML.slice(0, 80))`;
const COLLIDING_LABELS = `[...document.querySelectorAll('.plot text')]
  .map((element) => [element.textContent, element.getBoundingClientRect()])
  .flatMap(([text, a], index, all) => all.slice(0, index)
    .filter(([, b]) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
    .map(([other]) => [text, other]))`;
const BACKGROUND = 'getComputedStyle(document.body).backgroundColor';

/** As WCAG 2 defines it. */
function contrast(...colours: string[]) {
  const luminances = colours.map((colour) => {
    const [red, green, blue] = colour
      .match(/\d+/g)!
      .map((value) => Number(value) / 255)
      .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red! + 0.7152 * green! + 0.0722 * blue! + 0.05;
  });
  return Math.max(...luminances) / Math.min(...luminances);
}

describe('a report in Chromium', { concurrent: false }, () => {
  const folder = mkdtempSync(join(tmpdir(), 'rollward-report-'));
  let browser: Browser | undefined;
  let page: Page;
  let requests: string[];
  let complaints: string[];

  beforeAll(async () => {
    browser = await startBrowser();
    page = await browser.newPage();
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
  }, 60_000);

  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true });
  });

  async function open(record: AuditRecord, edit = (source: string) => source) {
    const file = join(folder, 'report.html');
    writeFileSync(file, edit(renderReport(record)));
    requests = [];
    complaints = [];
    await page.goto(pathToFileURL(file).href);
  }

  test('gives the outcome and its cause first, and keeps the claimed actor apart', async () => {
    await open(fullRecord());
    expect(await page.getByRole('heading', { level: 1 }).textContent()).toBe('Rolled back deployment/web');
    expect(await page.locator('section').first().innerText()).toMatch(
      /^CAUSE\s+Error CrashLoop\s+The container keeps exiting.\s+exit code 1\s+Remedy. Read its log.$/,
    );
    expect(await page.getByRole('region', { name: 'Request', exact: true }).innerText()).toMatch(
      /Actor, as claimed\s+release-ci\s+Temporal identity\s+7@runner/,
    );
    expect(await page.getByRole('img').getAttribute('aria-label')).toContain('fewest seen ready was 3');
    expect(await page.locator('.pin-text').allTextContents()).toEqual(['1–2', '3', '4']);
    expect(await page.getByRole('row', { name: 'TaintToleration 1 3 changed' }).count()).toBe(1);
  });

  test('keeps hostile text as text, and asks for nothing but itself', async () => {
    const texts: string[] = [];
    await open(
      fullRecord((words) => {
        texts.push(words);
        return words + HOSTILE;
      }),
    );
    const shown = (await page.locator('body').textContent())!;
    expect(texts.filter((words) => !shown.includes(words + AS_SHOWN))).toEqual([]);
    expect(shown).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
    expect(await page.title()).toBe(`Rolled back: deployment/web${AS_SHOWN}`);
    expect(await page.locator('script, img, [src], [href]').count()).toBe(0);
    expect([requests, complaints]).toEqual([[page.url()], []]);
  });

  test('has a policy that would stop a script or an image that got in', async () => {
    await open(fullRecord(), (source) => source.replace('<main>', `<main>${HOSTILE}`));
    expect(await page.title()).toBe('Rolled back: deployment/web');
    expect(complaints.filter((line) => line.includes('Content Security Policy'))).toHaveLength(2);
  });

  test.each([
    ['light', 'rgb(255, 255, 255)'],
    ['dark', 'rgb(17, 21, 28)'],
  ] as const)('has enough contrast in %s', async (colorScheme, background) => {
    await page.emulateMedia({ colorScheme });
    await open({ ...fullRecord(), outcome: 'succeeded', incomplete: 'An earlier run has expired.' });
    expect(await page.evaluate(BACKGROUND)).toBe(background);
    const colours = await page.evaluate<{ ink: string; ground: string }[]>(TEXT_COLOURS);
    expect(colours.length).toBeGreaterThan(100);
    expect(colours.filter(({ ink, ground }) => contrast(ink, ground) < 4.5)).toEqual([]);
  });

  test.each([
    ['long words', fullRecord((words) => words + 'x'.repeat(200))],
    ['1,000 pods over a weekend', weekendRecord()],
  ])('fits %s on a phone and on a desktop', async (_, record) => {
    await open(record);
    await page.getByText('The chart as a table').click();
    for (const width of [360, 720, 1200]) {
      await page.setViewportSize({ width, height: 600 });
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width);
      expect(await page.evaluate(OVERFLOWING), `at ${width}`).toEqual([]);
      expect(await page.evaluate(COLLIDING_LABELS), `at ${width}`).toEqual([]);
    }
  });

  test('prints on white, even from a dark screen', async () => {
    await page.emulateMedia({ media: 'print', colorScheme: 'dark' });
    await open(fullRecord());
    expect(await page.evaluate(BACKGROUND)).toBe('rgb(255, 255, 255)');
    const pdf = (await page.pdf({ format: 'A4' })).toString('latin1');
    // The count depends on the fonts that are installed.
    expect([2, 3]).toContain(pdf.match(/\/Type \/Page\b/g)?.length);
  });
});
