import { findRun } from '../../../client/find.js';
import { RunReader } from '../../../client/shared/run-reader.js';
import { placeOf } from '../../../client/shared/wording.js';
import { connect } from '../../../temporal/connection.js';
import type { ClientOptions } from '../../options.js';
import type { Output } from '../../views/output.js';

/** Connects, finds the run that a REF means, and says which it is. */
export async function openRun(options: ClientOptions, output: Output, ref: string): Promise<RunReader> {
  const client = await connect(options);
  const { cluster, namespace, ...run } = await findRun(client, ref, options);
  output.say(`Cluster ${placeOf(cluster, namespace)}, workflow ${run.workflowId}`);
  return new RunReader(client, run);
}
