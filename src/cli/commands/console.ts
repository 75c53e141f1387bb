import { PAGES } from '../../console/built.js';
import { checkHost } from '../../console/server/config.js';
import { startConsole, USUAL_PORT } from '../../console/server/index.js';
import { EXIT } from '../../model/result.js';
import { connect } from '../../temporal/connection.js';
import type { TemporalOptions } from '../../temporal/settings.js';
import { readConsoleConfig } from '../files/console-config.js';
import { interruption } from '../signals.js';
import type { Output } from '../views/output.js';

interface ConsoleOptions extends TemporalOptions {
  host: string;
  port?: number;
  config?: string;
}

export async function serveConsole(options: ConsoleOptions, output: Output): Promise<number> {
  const { host, port } = options;
  const config = await readConsoleConfig(options.config);
  checkHost(host, config);
  const client = await connect(options);
  const interrupted = interruption();
  const log = (line: string): void => output.say(`${new Date().toISOString()} ${line}`);
  const running = await startConsole({ client, host, port, config, pages: PAGES, log });
  output.say(`Console ready: ${running.link()}`);
  if (!config) output.say('The link works once, and whoever opens it acts as you.');
  else
    output.say(`It listens on ${host}, port ${port ?? USUAL_PORT}, and ${config.provider.issuer} says who is asking.`);
  if (config && !config.signingKey) output.say('With no signingKeyFile, it cannot approve a gate that has approvers.');
  await interrupted;
  await running.stop();
  return EXIT.ok;
}
