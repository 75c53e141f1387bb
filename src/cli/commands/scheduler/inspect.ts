import { invalidInput, isError } from '../../../model/findings.js';
import { EXIT } from '../../../model/result.js';
import type { Weights } from '../../../model/scheduler.js';
import { compareWeights, inspectSetup, parseExpectations, parseVersion } from '../../../scheduler/index.js';
import { assumeVersion } from '../../../scheduler/sources.js';
import { displayName } from '../../files/read.js';
import { readSchedulerFiles } from '../../files/scheduler-files.js';
import type { Output } from '../../views/output.js';
import { weightLines } from '../../views/scheduler.js';
import type { RunningOptions } from './inspect-running.js';

interface InspectOptions extends RunningOptions {
  filename?: string[];
  kubernetes?: string;
  expect?: string[];
}

export async function schedulerInspect(options: InspectOptions, output: Output, target?: string): Promise<number> {
  const expected = parseExpectations(options.expect ?? []);
  const version = options.kubernetes === undefined ? undefined : parseVersion(options.kubernetes, '--kubernetes');
  if (options.filename && target) throw invalidInput('Both a file and a TARGET are given.', 'Give one of them.');
  if (options.filename) return inspectFiles(options.filename, version, expected, output);
  if (!target && !options.selector)
    throw invalidInput('There is nothing to inspect.', 'Give a file with -f, a TARGET, or a selector with -l.');
  // Loaded only now, since the Kubernetes client would slow down the reading of a file.
  return (await import('./inspect-running.js')).inspectRunning(options, { target, version, expected }, output);
}

async function inspectFiles(
  paths: string[],
  stated: string | undefined,
  expected: Weights,
  output: Output,
): Promise<number> {
  const { sources, imageVersions, findings } = await readSchedulerFiles(paths);
  const results = sources.map((source) => {
    const assumption = stated ? undefined : assumeVersion(source, imageVersions, '--kubernetes');
    const version = stated ?? assumption?.version ?? '';
    const inspection = inspectSetup(source.setup, version);
    findings.push(...(assumption ? [assumption.finding] : []), ...inspection.findings);
    return { version, ...inspection };
  });
  const profiles = results.flatMap((result) => result.profiles);
  findings.unshift(...compareWeights(expected, profiles, paths.map(displayName).join(', ')));

  output.findings(findings);
  const document = { schemaVersion: 1, kubernetes: results[0]?.version, profiles, lock: results[0]?.lock, findings };
  output.print(document, profiles.flatMap(weightLines));
  return findings.some(isError) ? EXIT.badInput : EXIT.ok;
}
