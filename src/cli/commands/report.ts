import { open } from 'node:fs/promises';
import { resolve } from 'node:path';
import { maskValue } from '../../audit/mask.js';
import { renderReport } from '../../audit/report/index.js';
import { findArchived } from '../../client/archive.js';
import type { AuditRecord } from '../../model/audit.js';
import { invalidInput } from '../../model/findings.js';
import { EXIT } from '../../model/result.js';
import { messageOf } from '../../model/wording.js';
import type { ClientOptions } from '../options.js';
import type { Output } from '../views/output.js';

export async function report(
  options: ClientOptions & { from?: string; to?: string },
  output: Output,
  ref: string,
): Promise<number> {
  const found = await findRecord(options, output, ref);
  // An archive that an earlier release wrote may hold values that are masked today.
  const record = options.from === undefined ? found : maskValue(found);
  const page = renderReport(record);
  const file = options.to === '-' ? null : await save(options.to ?? fileNameOf(record), page);
  if (file === null && !output.json) {
    process.stdout.write(page);
    return EXIT.ok;
  }
  const { schemaVersion, id, runId, outcome, findings } = record;
  const document = { schemaVersion, id, runId, outcome, file, ...(file === null && { html: page }), findings };
  output.print(document, [file ?? '']);
  return EXIT.ok;
}

export async function findRecord(
  options: ClientOptions & { from?: string },
  output: Output,
  ref: string,
): Promise<AuditRecord> {
  if (options.from !== undefined) return findArchived(options.from, ref, options, (faults) => output.findings(faults));
  // Temporal's client is slow to import, and an archive does not need it.
  const { openRun } = await import('./shared/open-run.js');
  const { recordFor } = await import('../../client/history.js');
  const reader = await openRun(options, output, ref);
  return recordFor(reader.client, reader.ref, ref);
}

/** Whoever starts a run chooses its id, so only letters and digits of it reach the name. */
function fileNameOf({ target, id, firstRunId }: AuditRecord): string {
  const words = `${(target ?? id).slice(0, 100)} ${firstRunId}`.match(/[a-z\d]+/gi) ?? [];
  return `${['rollward', ...words].join('-')}.html`;
}

async function save(file: string, page: string): Promise<string> {
  try {
    const handle = await open(file, 'w', 0o600);
    try {
      // `open` sets the mode only of a file that it creates.
      if ((await handle.stat()).isFile()) await handle.chmod(0o600);
      await handle.writeFile(page);
    } finally {
      await handle.close();
    }
    return resolve(file);
  } catch (thrown) {
    throw invalidInput(
      `The report cannot be written: ${messageOf(thrown)}`,
      'Give --to a file in a folder that exists, or - for standard output.',
    );
  }
}
