import { expect, test } from 'vitest';
import { findStalePods } from '../../src/activities/release/stale-pods.js';
import { manifestOf } from '../support/workloads.js';

test('a rollback names the pods that started during the run, and only their workloads become stale', async () => {
  const pod = (name: string, second?: number, more = {}) => ({
    metadata: { name, namespace: 'shop', labels: { app: name.split('-')[0] }, ...more },
    status: { containerStatuses: [{ state: second ? { running: { startedAt: `2026-01-01T00:00:${second}Z` } } : {} }] },
  });
  const items = [
    ...[pod('api-before', 19), pod('api-during', 20), pod('api-pending'), pod('web-before', 10), pod('other-a', 30)],
    pod('web-leaving', 30, { deletionTimestamp: '2026-01-01T00:01:00Z' }),
  ];
  const workloads = ['api', 'web'].map((name) => ({
    ...manifestOf('Deployment', { labels: { app: name } }),
    metadata: { name, namespace: 'shop' },
  }));
  const api: any = { list: () => Promise.resolve({ items }) };

  const { stale, findings } = await findStalePods(api, workloads, '2026-01-01T00:00:20.400Z');

  expect(stale).toEqual(['apps/Deployment/shop/api']);
  expect(findings).toMatchObject([
    { code: 'NotUndone', message: expect.stringContaining('deployment/api: api-during started during the run') },
  ]);
});
