import { resolve } from 'node:path';
import { BadFile, endpointOf, RECEIVER_FILES } from '../../activities/notify/receiver-files.js';
import { invalidInput } from '../../model/findings.js';
import type { WorkerConfig } from '../../model/worker-config.js';

/** Makes the receivers' paths absolute, and reads each file as a delivery will, so that a bad one stops the start. */
export async function checkReceivers({ notifications = [] }: WorkerConfig, folder: string): Promise<void> {
  for (const [index, receiver] of notifications.entries()) {
    for (const field of RECEIVER_FILES) receiver[field] &&= resolve(folder, receiver[field]);
    await endpointOf(receiver).catch((thrown: unknown) => {
      if (!(thrown instanceof BadFile)) throw thrown;
      throw invalidInput(`notifications[${index}].${thrown.message}.`, thrown.remedy);
    });
  }
}
