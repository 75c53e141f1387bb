import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SharedReads } from '../../src/kubernetes/shared-reads.js';

test.for(['resolve', 'reject'])('those who ask during a read share the next, if the first should %s', async (end) => {
  const shared = new SharedReads();
  const reads: any[] = [];
  const ask = (key = 'pods') =>
    shared.read(key, () => new Promise((resolve, reject) => reads.push({ resolve, reject })));

  const first = ask().catch((failure: unknown) => failure);
  const later = [ask(), ask()];
  expect(reads).toHaveLength(1);
  reads[0][end]('old');
  await turn();
  reads[1].resolve('new');
  expect(await Promise.all([first, ...later])).toEqual(['old', 'new', 'new']);

  void Promise.all([ask(), ask('nodes')]);
  await turn();
  expect(reads).toHaveLength(4);
});

test('an answer that has arrived serves those who had asked before it was sought, and nobody else', async () => {
  const shared = new SharedReads();
  let reads = 0;
  const fetch = () => Promise.resolve(++reads);
  const askedAt = performance.now();
  await turn();

  expect(await shared.read('pods', fetch)).toBe(1);
  expect(await shared.read('pods', fetch, askedAt)).toBe(1);
  expect(await shared.read('pods', fetch)).toBe(2);
});
