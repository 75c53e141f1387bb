import { EXIT } from '../../../model/result.js';
import type { WeightPolicy } from '../../../model/scheduler.js';
import { convertSetup, parseVersion } from '../../../scheduler/index.js';
import { assemble, assumeVersion } from '../../../scheduler/sources.js';
import { readSchedulerFiles } from '../../files/scheduler-files.js';
import type { Output } from '../../views/output.js';
import { weightChangeLines } from '../../views/scheduler.js';

interface ConvertOptions {
  filename: string[];
  from?: string;
  to: string;
  weights: WeightPolicy;
}

export async function schedulerConvert(options: ConvertOptions, output: Output): Promise<number> {
  const to = parseVersion(options.to, '--to');
  const stated = options.from === undefined ? undefined : parseVersion(options.from, '--from');
  const { sources, otherKinds, imageVersions, findings } = await readSchedulerFiles(options.filename);
  const results = sources.map((source) => {
    const assumption = stated ? undefined : assumeVersion(source, imageVersions, '--from', to);
    const from = stated ?? assumption?.version ?? to;
    const conversion = convertSetup({ setup: source.setup, from, to, weights: options.weights });
    findings.push(...(assumption ? [assumption.finding] : []), ...conversion.findings);
    return { source, from, ...conversion };
  });
  const { text: file, findings: aboutFile } = assemble(results, otherKinds);
  findings.push(...aboutFile);

  const profiles = results.flatMap((result) => result.profiles);
  output.findings(findings);
  output.say(...profiles.flatMap(weightChangeLines));
  const { from, locks } = results[0] ?? {};
  const document = { schemaVersion: 1, from, to, weights: options.weights, file, profiles, locks, findings };
  if (output.json) output.print(document, []);
  else process.stdout.write(file);
  return EXIT.ok;
}
