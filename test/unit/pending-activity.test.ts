import { defaultDataConverter } from '@temporalio/common';
import { loadDataConverter } from '@temporalio/common/internal/internal-non-workflow';
import { expect, test } from 'vitest';
import { activityMessage } from '../../src/client/shared/pending-activity.js';

const client = { options: { loadedDataConverter: loadDataConverter(defaultDataConverter) } };

test.for([
  ['WorkerShutdown', false, 'Retrying: It failed.'],
  ['WorkerShutdown', true, undefined],
  ['ApiError', true, 'Retrying: It failed.'],
])('an activity that has failed with %s, and is started again: %s', async ([type, isStarted, message]) => {
  const lastFailure = { message: 'It failed.', applicationFailureInfo: { type } };
  const pendingActivities = [{ lastFailure, lastStartedTime: isStarted ? { seconds: 1 } : null }];
  expect(await activityMessage(client as never, { raw: { pendingActivities } } as never)).toBe(message);
});
