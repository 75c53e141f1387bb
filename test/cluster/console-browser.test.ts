// What people do in the console, in Chromium.
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll } from 'vitest';
import { runPath } from '../../src/model/console-link.js';
import { startBrowser } from '../support/browser.js';
import { ACCESS, loopbackConsole, oidcConsole } from '../support/console.js';
import {
  act,
  button,
  expectUsable,
  focusedText,
  heading,
  openTab,
  pressByKeyboard,
  region,
} from '../support/console-page.js';
import { V1, V2 } from '../support/workloads.js';
import { test } from '../support/world.js';

const MARKUP = `<img src="http://127.0.0.1:1/a.png"><b>bold</b>\u202e${'w'.repeat(100)}`;
const AS_SHOWN = MARKUP.replace('\u202e', '\\u202e');
const SOON = { timeout: 60_000, interval: 100 };

let browser: Browser;
beforeAll(async () => {
  browser = await startBrowser();
});
afterAll(() => browser.close());

test('on loopback, a run is seen, paused, approved, undone and found in the history, by keyboard', async ({
  world,
  expect,
}) => {
  const { namespace } = world;
  const [target, server] = await Promise.all([
    world.workload('Deployment', { replicas: 2 }),
    loopbackConsole(world.client),
  ]);
  world.atEnd(() => server.stop());
  const link = server.link();
  const { origin } = new URL(link);
  const { page, faults, close } = await openTab(browser, [origin]);
  world.atEnd(close);
  await page.goto(link);
  await heading(page, 'Now').waitFor();
  expect(page.url()).toBe(`${origin}/`);

  // The page is open before the run starts, so all that follows is live. Other tests' runs are filtered out.
  await page.goto(`${origin}/?namespace=${namespace}`);
  const steps = [{ replicas: 1 }, { approval: 'qa', deadline: '2d' }];
  const id = `${namespace}/50% #1&`;
  await world.start({ target, image: V2, steps, actor: MARKUP, reason: MARKUP }, id);
  const row = region(page, 'Needs a person (1)').getByRole('row', { name: 'Needs approval' });
  expect(await row.innerText()).toMatch(/deployment\/web[^]*1\/2 pods\s+Gate qa[^]* left/);
  expect(await row.textContent()).toContain(AS_SHOWN);
  await expect.poll(() => page.title(), SOON).toMatch(/^\([1-9]\d*\) Now · Rollward$/);
  await expectUsable(page);

  await pressByKeyboard(row.getByRole('link'));
  await heading(page, `Needs approval ${target}`).waitFor();
  expect(await region(page, 'Steps').locator('[aria-current=step]').innerText()).toBe('approval qa');
  expect(await region(page, 'Pods').getByRole('img').getAttribute('aria-label')).toContain('against a floor of 2');
  await expectUsable(page);

  // Three windows have six streams, which would take every connection that a browser allows.
  const others = await Promise.all([1, 2].map(() => page.context().newPage()));
  for (const other of others) await other.goto(page.url()).then(() => button(other, 'Pause').waitFor());
  expect(await act(page, 'Pause', 'one moment')).toContain('takes no more steps');
  for (const other of others)
    await button(other, 'Resume')
      .waitFor()
      .then(() => other.close());
  expect(await act(page, 'Resume', 'go on')).toContain('from where it was paused');

  // With no reason nothing is sent, and Escape gives the focus back.
  await pressByKeyboard(button(page, 'Approve gate qa'));
  await page.getByRole('dialog').waitFor();
  await page.keyboard.press('Enter');
  await expectUsable(page);
  expect(await page.locator('dialog input:invalid').count()).toBe(1);
  await page.keyboard.press('Escape');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await focusedText(page)).toBe('Approve gate qa');

  expect(await act(page, 'Approve gate qa', MARKUP)).toMatch(
    new RegExp(`Gate qa opens[^]*from\\s+${V1}\\s+to\\s+${V2}`),
  );
  await expect.poll(() => focusedText(page), SOON).toMatch(/^Gate qa was approved/);
  await heading(page, `Succeeded ${target}`).waitFor();
  await world.expectPods({ [V2]: 2 });
  expect(await region(page, 'Approvals').innerText()).toContain(AS_SHOWN);
  expect(await page.locator('main img, main b:text("bold")').count()).toBe(0);

  expect(await act(page, 'Undo', 'too slow')).toContain(V1);
  await pressByKeyboard(page.getByRole('link', { name: 'Follow the undo' }));
  await region(page, 'Request').getByText('too slow').waitFor();
  await heading(page, `Succeeded ${target}`).waitFor();
  await world.expectPods({ [V1]: 2 });

  await page.getByRole('link', { name: 'Its history' }).click();
  const filters = `${origin}/history?target=deployment%2Fweb&namespace=${namespace}&cluster=default`;
  expect(page.url()).toBe(filters);
  const outcomes = region(page, 'Runs').locator('td.state');
  await expect
    .poll(async () => (await button(page, 'Refresh').click(), outcomes.allInnerTexts()), { ...SOON, interval: 500 })
    .toEqual(['Succeeded', 'Succeeded']);
  await region(page, 'Statistics').getByText('2 succeeded, 0 failed').waitFor();
  await region(page, 'Versions over time')
    .locator('strong', { hasText: `${V1} (2 ready)` })
    .waitFor();
  expect(await region(page, 'Versions over time').locator('.lanes code').allInnerTexts()).toEqual([V1, V2]);
  await expectUsable(page);
  await page.getByLabel('Outcome').selectOption('rolled-back');
  await button(page, 'Search').click();
  await page.getByText('No run matches these filters').waitFor();
  expect(page.url()).toBe(`${filters}&outcome=rolled-back`);
  await page.goBack();
  await outcomes.first().waitFor();
  expect(await page.getByLabel('Outcome').inputValue()).toBe('');
  await page.getByLabel('Since').fill('last summer');
  await page.keyboard.press('Enter');
  expect(await page.getByRole('alert').innerText()).toMatch(/since.*a duration such as 2h/);

  await page.getByRole('link', { name: /^Now/ }).click();
  await server.stop();
  expect(await page.getByRole('alert').innerText()).toMatch(/^This page is out of date. The console's server does not/);
  await expect.poll(() => page.title(), SOON).toBe('(stale) Now · Rollward');
  expect(faults).toEqual([]);
});

test('two people log in and open a gate that has approvers, and a viewer cannot', async ({ world, expect }) => {
  const server = await oidcConsole(world.client, {
    access: ACCESS.map((grant) => ({ ...grant, namespaces: [world.namespace] })),
  });
  world.atEnd(server.stop);
  const config = { version: 1, approvals: { publicKeyFiles: [world.file('console.pub', server.publicKey)] } };
  const [target] = await Promise.all([
    world.workload('Deployment', { replicas: 1 }),
    world.startWorker('--config', world.file('worker.json', JSON.stringify(config))),
  ]);
  const steps = [{ approval: 'prod', approvers: { groups: ['sre'], count: 2 } }];
  const rollout = await world.start({ target, image: V2, steps });

  async function logIn(subject: string) {
    const tab = await openTab(browser, [server.url, server.provider.issuer]);
    const { page } = tab;
    world.atEnd(tab.close);
    await page.goto(server.url + runPath(rollout.handle.workflowId));
    await heading(page, 'You are not logged in').waitFor();
    if (subject === 'viewer') await expectUsable(page);
    await page.getByRole('link', { name: 'Log in' }).click();
    await page.getByLabel('Subject').fill(subject);
    await page.keyboard.press('Enter');
    await heading(page, `Needs approval ${target}`).waitFor();
    return tab;
  }
  const [viewer, first, second] = [await logIn('viewer'), await logIn('sre-1'), await logIn('sre-2')];

  expect(await viewer.page.locator('main button[aria-disabled=false]').count()).toBe(0);
  await pressByKeyboard(button(viewer.page, 'Approve gate prod'));
  expect(await viewer.page.getByRole('dialog').count()).toBe(0);
  expect(await region(viewer.page, 'Gate prod').innerText()).toMatch(/2 of group sre[^]*Your groups may not approve/);

  // The viewer goes to Now, and then to another tab. Headless Chromium has no hidden tabs, so this one is told that it is.
  await viewer.page.getByRole('link', { name: 'Now 1' }).click();
  await viewer.page.evaluate("Object.defineProperty(document, 'hidden', { value: true })");
  await expect.poll(() => viewer.page.title(), SOON).toBe('(1) Now · Rollward');

  expect(await act(first.page, 'Approve gate prod', 'looks right')).toContain('waits for 1 more approval');
  await first.page.getByText('You have approved this already.').waitFor();
  await region(second.page, 'Gate prod').getByText('sre-1').waitFor();
  await world.expectPods({ [V1]: 1 });
  expect(await act(second.page, 'Approve gate prod', 'agreed')).toContain('Gate prod opens');

  await viewer.page.getByText('Nothing is open').waitFor();
  await expect.poll(() => viewer.page.title(), SOON).toBe('Now · Rollward');
  await region(viewer.page, 'Just ended').getByRole('row', { name: 'Succeeded' }).getByRole('link').click();
  await heading(viewer.page, `Succeeded ${target}`).waitFor();
  await world.expectPods({ [V2]: 1 });
  expect(await region(viewer.page, 'Approvals').innerText()).toMatch(
    /Verified person[^]*sre-1@example.com[^]*looks right[^]*Verified person[^]*sre-2@example.com[^]*agreed/,
  );
  await button(viewer.page, 'Log out').click();
  await heading(viewer.page, 'You are not logged in').waitFor();
  expect([viewer, first, second].flatMap(({ faults }) => faults)).toEqual([]);
});

test('a pipeline shows its graph, then the cause of its hold, and is retried, skipped and rejected', async ({
  world,
  expect,
}) => {
  const [target, server] = await Promise.all([
    world.workload('Deployment', { replicas: 1 }),
    loopbackConsole(world.client),
  ]);
  world.atEnd(() => server.stop());
  const image = 'web:v2-never-ready';
  const stages = [
    { name: 'config', apply: { manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'settings' } }] } },
    { name: 'web', needs: ['config'], approval: 'go', rollout: { target, image, progressDeadline: '2s' } },
    { name: 'last', needs: ['web'], approval: 'end', rollout: { target, image: V2 } },
  ];
  const name = `pipeline/${world.namespace}`;
  const pipeline = await world.start({ name: world.namespace, stages }, undefined, 'pipeline');
  const link = server.link();
  const { page, faults, close } = await openTab(browser, [new URL(link).origin]);
  world.atEnd(close);
  await page.goto(link);
  await page.getByRole('row', { name: 'Needs approval' }).getByRole('link', { name }).click();
  const boxes = page.getByRole('group', { name: 'Graph of the stages' }).locator('.box');
  await heading(page, `Needs approval ${name}`).waitFor();
  expect(await boxes.locator('b').allInnerTexts()).toEqual(['succeeded', 'waits for approval go', 'waits its turn']);
  const [before, after] = [await boxes.first().boundingBox(), await boxes.last().boundingBox()];
  expect(before!.x + before!.width).toBeLessThan(after!.x);

  // Someone else approves while the confirmation is open. It keeps what it showed, and no longer sends.
  await button(page, 'Approve gate go').click();
  await pipeline.handle.signal('approve', { step: 'go' });
  const dialog = page.getByRole('dialog');
  expect(await dialog.getByRole('alert').innerText()).toContain('The run has moved on');
  expect(await dialog.innerText()).toContain(image);
  expect(await dialog.getByRole('button', { name: 'Approve gate go' }).isDisabled()).toBe(true);
  await button(page, 'Cancel').click();

  await heading(page, `Held ${name}`).waitFor();
  const firstSection = page.locator('main section').first();
  expect(await firstSection.innerText()).toMatch(/^CAUSE\s+Error StageFailed[^]*Stage web on default: [^]*Remedy\./);
  expect(await page.locator('main button').allInnerTexts()).toEqual(['Retry stage web', 'Skip stage web', 'Abort']);
  await expectUsable(page);

  expect(await act(page, 'Retry stage web', 'once more')).toContain('runs again, with the same input');
  await region(page, 'Stages')
    .getByText(/^Try at .*rolled-back/)
    .nth(1)
    .waitFor();
  expect(await act(page, 'Skip stage web', 'not needed')).toContain('start without it');
  expect(await act(page, 'Reject at gate end', 'not today')).toContain('those that have finished are undone');
  await heading(page, `Aborted ${name}`).waitFor();
  expect(await firstSection.innerText()).toMatch(/^CAUSE[^]*not today/);
  expect(await boxes.locator('b').allInnerTexts()).toEqual(['undone', 'skipped', 'not started']);
  await world.expectPods({ [V1]: 1 });
  await boxes.nth(1).getByRole('link').click();
  await heading(page, `Rolled back ${target}`).waitFor();

  const gated = await world.start({ target, image: V2, steps: [{ approval: 'qa' }] });
  await page.goto(new URL(runPath(gated.handle.workflowId), link).href);
  await heading(page, `Needs approval ${target}`).waitFor();
  expect(await act(page, 'Abort', 'wrong build')).toContain(`goes back to ${V1}`);
  await heading(page, `Aborted ${target}`).waitFor();
  expect(faults).toEqual([]);
});
