import { exportTo } from '../../../client/export.js';
import type { Scope } from '../../../client/find.js';
import { EXIT } from '../../../model/result.js';
import { count } from '../../../model/wording.js';
import { connect } from '../../../temporal/connection.js';
import type { TemporalOptions } from '../../../temporal/settings.js';
import { scopeLine } from '../../views/history.js';
import type { Output } from '../../views/output.js';

export async function historyExport(
  options: TemporalOptions & Partial<Scope> & { to: string },
  output: Output,
): Promise<number> {
  const scope = { cluster: options.cluster, namespace: options.namespace };
  output.say(scopeLine(scope));
  const exported = await exportTo(options.to, await connect(options), scope);
  const { added, open, records, digest } = exported;
  if (open > 0) output.say(`Still open, and left for a later export: ${count(open, 'rollout')}.`);
  const document = { schemaVersion: 1, ...exported, findings: [] };
  output.print(document, [`Added ${count(added, 'record')}; the archive has ${records}.`, `Digest: ${digest}`]);
  return EXIT.ok;
}
