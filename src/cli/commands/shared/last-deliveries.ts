import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { listOutboxes } from '../../../temporal/outboxes.js';
import { deliveryFindings } from '../../views/deliveries.js';
import type { Output } from '../../views/output.js';

const LONGEST_WAIT_MS = 10_000;

/** An embedded worker stops with its command, so the receivers get a short time to take the last notifications. */
export async function awaitDeliveries(client: Client, cluster: string, since: Date, output: Output): Promise<void> {
  for (const deadline = Date.now() + LONGEST_WAIT_MS; ; await sleep(200)) {
    const outboxes = await listOutboxes(client, cluster, since);
    const isOpen = outboxes.some((outbox) => outbox.isOpen);
    if (isOpen && Date.now() < deadline) {
      output.waiting('Delivering notifications.');
      continue;
    }
    // The remedy of a retry is for a Temporal server that goes on.
    output.findings(deliveryFindings(outboxes).map((finding) => ({ ...finding, remedy: '' })));
    if (isOpen) output.say('Notifications that are left are tried again at the next command with --embedded.');
    return;
  }
}
