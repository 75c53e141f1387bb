import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { hasUnsent, listOutboxes } from '../../../temporal/outboxes.js';
import { deliveryFindings } from '../../views/deliveries.js';
import type { Output } from '../../views/output.js';

const LONGEST_WAIT_MS = 10_000;
/** A run that has just been held may not have told its outbox yet. */
const SHORTEST_WAIT_MS = 1000;

/** An embedded worker stops with its command, so the receivers get a short time to take the last notifications. */
export async function awaitDeliveries(client: Client, cluster: string, since: Date, output: Output): Promise<void> {
  for (const began = Date.now(); ; await sleep(200)) {
    const outboxes = await listOutboxes(client, cluster, since);
    const isLeft = (await Promise.all(outboxes.map((outbox) => hasUnsent(client, outbox)))).includes(true);
    const waitMs = isLeft ? LONGEST_WAIT_MS : outboxes.some(({ isOpen }) => isOpen) ? SHORTEST_WAIT_MS : 0;
    if (Date.now() - began < waitMs) {
      output.waiting('Delivering notifications.');
      continue;
    }
    // The remedy of a retry is for a Temporal server that goes on.
    output.findings(deliveryFindings(outboxes).map((finding) => ({ ...finding, remedy: '' })));
    if (isLeft) output.say('Notifications that are left are tried again at the next command with --embedded.');
    return;
  }
}
