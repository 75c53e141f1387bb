import { isIP } from 'node:net';
import { invalidInput } from '../../../model/findings.js';
import { createLog, type LogOptions } from '../../../worker/log.js';
import type { WorkerSettings } from '../../../worker/worker.js';
import type { Output } from '../../views/output.js';

export interface MonitoringOptions extends LogOptions {
  httpPort?: number;
  httpHost?: string;
}

export function monitoringOf(options: MonitoringOptions, output: Output): Pick<WorkerSettings, 'log' | 'http'> {
  const { httpPort: port, httpHost: host = '127.0.0.1' } = options;
  if (port === undefined && options.httpHost !== undefined)
    throw invalidInput('--http-host has no effect without a port.', 'Add --http-port.');
  // To Node an empty host means every address, which an unset variable must not bring about.
  if (!isIP(host)) throw invalidInput(`--http-host: "${host}" is not an IP address.`, 'For all of IPv4, use 0.0.0.0.');
  // `say` escapes control characters as JSON does, so a JSON line still parses.
  const log = createLog(options, (line) => output.say(line));
  return { log, http: port === undefined ? undefined : { host, port } };
}
