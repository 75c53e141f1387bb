import * as models from '@kubernetes/client-node/dist/gen/models/all.js';
import { fromArgo } from '../../manifests/convert/argo/index.js';
import { convertObject, type Goal } from '../../manifests/convert/index.js';
import { unrecognisedIn } from '../../manifests/convert/recognise.js';
import type { ApiObject } from '../../manifests/objects.js';
import { writeYaml } from '../../manifests/yaml-schema.js';
import { type Finding, findingsOf, invalidInput, Problem, warning } from '../../model/findings.js';
import { EXIT } from '../../model/result.js';
import { handOver, type InputOutlet } from '../files/convert-inputs.js';
import { type ManifestOptions, readManifests } from '../files/manifests.js';
import { findingLines, type Output } from '../views/output.js';

export async function convert(options: ManifestOptions & Goal & InputOutlet, output: Output): Promise<number> {
  const files = await readManifests(options);
  if (!files) throw invalidInput('There is nothing to convert.', 'Give a file, a folder or - with -f.');

  const argo = fromArgo(files.objects);
  const items: ApiObject[] = [];
  const findings = [files.findings, argo.findings];
  const faults: Finding[] = [];
  for (const source of argo.objects) {
    try {
      const converted = convertObject(source, options);
      items.push(converted.object);
      findings.push(source.findings, converted.findings);
      if (!options.toKubernetes) findings.push(unrecognisedIn({ ...source, value: converted.object }, models));
    } catch (thrown) {
      faults.push(...findingsOf(thrown));
    }
  }
  // Half of a file must not reach a kubectl apply at the other end of a pipe.
  if (faults.length > 0) throw new Problem(...faults.slice(0, 100));

  const generated = [...new Set(files.objects.flatMap((source) => source.generated))];
  if (generated.length > 0) {
    const message = `Generated anew on each run: ${generated.join(', ')}.`;
    findings.push([warning('GeneratedValue', message, 'Keep this output, or give fixed values with -p.')]);
  }
  const aboutInputs = await handOver(argo.inputs, options);
  // The objects of one document share what reading it found.
  for (const finding of new Set([...new Set(findings)].flat())) output.say(...findingLines(finding));
  for (const line of aboutInputs) output.say(line);
  process.stdout.write(
    output.json ? `${JSON.stringify({ apiVersion: 'v1', kind: 'List', items }, null, 2)}\n` : writeYaml(items),
  );
  return EXIT.ok;
}
