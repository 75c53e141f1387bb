import { resolve } from 'node:path';
import { BadFile, endpointOf, RECEIVER_FILES } from '../../activities/notify/receiver-files.js';
import { invalidInput } from '../../model/findings.js';
import { isObject, omit } from '../../model/json.js';
import type { WorkerConfig } from '../../model/worker-config.js';

/** Files are read as kubectl reads them, in YAML 1.1, where the key `on` is the boolean `true`. */
export function withFieldOn(raw: unknown): unknown {
  if (!isObject(raw) || !Array.isArray(raw.notifications)) return raw;
  const notifications = raw.notifications.map((receiver: unknown) =>
    isObject(receiver) && 'true' in receiver && !('on' in receiver)
      ? { ...omit(receiver, 'true'), on: receiver.true }
      : receiver,
  );
  return { ...raw, notifications };
}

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
