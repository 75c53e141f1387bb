import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { OpenFilter } from '../../audit/open-runs.js';
import { readOpenListing } from '../../client/open.js';
import { EXIT } from '../../model/result.js';
import { connect } from '../../temporal/connection.js';
import type { TemporalOptions } from '../../temporal/settings.js';
import { interruption } from '../signals.js';
import { type Format, render } from '../views/formats.js';
import { openRunsView, tallyLine } from '../views/open-runs.js';
import type { Output } from '../views/output.js';

interface ListOptions extends TemporalOptions, OpenFilter {
  children?: boolean;
  watch?: boolean;
  output: Format;
}

const POLL_MS = 1000;

export async function list(options: ListOptions, output: Output): Promise<number> {
  const client = await connect(options);
  if (options.watch) return Promise.race([watch(client, options, output), interruption()]);
  const { runs, findings } = await readOpenListing(client, options);
  process.stdout.write(render(openRunsView(runs, Date.now()), options.output));
  output.findings(findings);
  output.say(tallyLine(runs, options));
  return EXIT.ok;
}

/** On a terminal the table is redrawn in place. Elsewhere the list is printed again whenever it changes. */
async function watch(client: Client, options: ListOptions, output: Output): Promise<never> {
  if (options.output === 'table' && process.stdout.isTTY) await output.enableLiveLine();
  for (let shown: string | undefined; ; await sleep(POLL_MS)) {
    const listing = await readOpenListing(client, options).catch(() => undefined);
    if (!listing) {
      output.waiting('Waiting for Temporal, which does not answer.');
      shown = undefined;
      continue;
    }
    const { runs, findings } = listing;
    const text = render(openRunsView(runs, Date.now()), options.output);
    if (output.isLive) {
      const lines = [tallyLine(runs, options), ...findings.map(({ message }) => message), ...text.split('\n')];
      output.panel(lines.slice(0, process.stderr.rows - 1));
      continue;
    }
    output.findings(findings);
    if (shown === JSON.stringify(runs)) continue;
    shown = JSON.stringify(runs);
    process.stdout.write(text);
    output.say(tallyLine(runs, options));
  }
}
