import { deepStrictEqual, ok } from 'node:assert';
import { parse, stringify } from 'yaml';
import { Problem } from '../../src/model/findings.js';
import { omit } from '../../src/model/json.js';
import { convertSetup, type Inspection, inspectSetup, weightsOfDump } from '../../src/scheduler/index.js';
import { loadOnBinary, type Trial } from './scheduler-binary.js';
import type { Case } from './scheduler-cases.js';
import { probeScheduler, SILENT_SCORERS } from './scheduler-probe.js';

export type Verdict =
  'refused by both' | 'downgrade refused' | 'converted' | 'converted from a file that binds nothing';

function attempt<T>(work: () => T) {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof Problem) return thrown;
    throw thrown;
  }
}

/** Says whether every profile bound its pod. */
async function checkLive(version: string, trial: Trial, { profiles, findings }: Inspection) {
  let allBound = true;
  for (const { name, scoreWeights } of profiles) {
    const { bound, weights, log } = await probeScheduler(version, trial, name);
    const isWarned = findings.some(
      ({ code, message }) => ['MissingPreStep', 'ScoreOverride'].includes(code) && message.includes(`profile ${name}`),
    );
    ok(bound !== isWarned, `${version}, ${name}: bound ${bound}, warned ${isWarned}. ${log.match(/^E.*/gm)?.at(-1)}`);
    // 1.18 logs only each node's total.
    if (bound && version !== '1.18')
      deepStrictEqual(
        weights,
        omit(scoreWeights, ...SILENT_SCORERS),
        `${version} applies ${JSON.stringify(weights)}, not ${JSON.stringify(scoreWeights)}`,
      );
    allBound &&= bound;
  }
  return allBound;
}

/** The binary loads a file exactly if `inspect` does, and has the weights that `inspect` gives. */
async function checkFile(version: string, trial: Trial, file: string) {
  const ours = attempt(() => inspectSetup({ file, policy: trial.policy, flags: [] }, version));
  const { loads, dump, complaint } = await loadOnBinary(version, trial);
  if (ours instanceof Problem) {
    ok(!loads, `${version} loads what inspect refuses: ${ours.message}`);
    return undefined;
  }
  ok(loads, `${version} refuses what inspect loads: ${complaint}`);
  if (dump) deepStrictEqual(ours.profiles, weightsOfDump(dump, version));
  return { ...ours, binds: await checkLive(version, trial, ours) };
}

/** Throws where Rollward and the real schedulers disagree. */
export async function judge({ from, to, weights, config, policy }: Case): Promise<Verdict> {
  const file = stringify(config);
  const source = await checkFile(from, { config, policy }, file);
  if (!source) return 'refused by both';
  const converted = attempt(() => convertSetup({ setup: { file, policy, flags: [] }, from, to, weights }));
  if (converted instanceof Problem) {
    ok(to < from, `The upgrade is refused: ${converted.message}`);
    return 'downgrade refused';
  }
  const target = await checkFile(to, { config: parse(converted.file) }, converted.file);
  ok(target?.binds, `${to} does not load or bind with:\n${converted.file}`);
  for (const [index, { before, after }] of converted.profiles.entries()) {
    deepStrictEqual([before, after], [source.profiles[index]!.scoreWeights, target.profiles[index]!.scoreWeights]);
    // PodTopologySpread may inherit the weight of a spreading plugin that is gone.
    const inherits = 'SelectorSpread' in before || 'DefaultPodTopologySpread' in before;
    for (const [plugin, weight] of Object.entries(omit(before, inherits ? 'PodTopologySpread' : '')))
      if (plugin in after && (weights === 'keep' || weight > 3))
        ok(after[plugin] === weight, `${plugin} lost its weight`);
  }
  return source.binds ? 'converted' : 'converted from a file that binds nothing';
}
