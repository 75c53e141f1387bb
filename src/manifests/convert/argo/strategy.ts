import { z } from 'zod';
import { formatDuration } from '../../../model/duration.js';
import { formatPath, type JsonObject, type Path } from '../../../model/json.js';
import { duration, flag, integer, reading } from '../../../model/schema-parts.js';
import type { Draft } from '../draft.js';
import type { Analyses } from './analysis.js';
import { CANARY, lose, loseAllBut, read } from './parts.js';
import { convertRouting, headerStep } from './routing.js';

const BLUE_GREEN = ['spec', 'strategy', 'blueGreen'];
const ARGO_KEEPS_OLD_MS = 30_000;

const weight = reading('a whole number from 0 to 100', (value) => integer(value, 0, 100));
const service = z.string("a Service's name");
const time = duration(0).optional();

/** The fields of a rollout's input that do what a Rollout's strategy does. */
export function convertStrategy(draft: Draft, analyses: Analyses): JsonObject {
  const [isCanary, isBlueGreen] = [CANARY, BLUE_GREEN].map((path) => draft.get(path) !== undefined);
  if (isCanary && isBlueGreen) throw draft.fault(['spec', 'strategy'], 'it has canary and blueGreen', 'Keep one.');
  loseAllBut(draft, ['spec', 'strategy'], ['canary', 'blueGreen']);
  const fields = isBlueGreen ? convertBlueGreen(draft, analyses) : convertCanary(draft, analyses);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => !Array.isArray(value) || value.length > 0));
}

function convertCanary(draft: Draft, analyses: Analyses): JsonObject {
  const traffic = convertRouting(draft);
  const routing = traffic ? ['trafficRouting', 'stableService', 'canaryService'] : [];
  loseAllBut(draft, CANARY, ['steps', 'analysis', 'maxSurge', 'maxUnavailable', ...routing]);
  const steps: JsonObject[] = [];
  for (const [index, at] of draft.items([...CANARY, 'steps']).entries()) {
    const gate = { approval: `step-${index + 1}` };
    if (draft.keys(at).length === 0) throw draft.fault(at, 'this step does nothing', 'Give it a setWeight or a pause.');
    for (const key of draft.keys(at)) {
      const path = [...at, key];
      if (key === 'setWeight') steps.push(...weightStep(draft, path, steps, traffic ? 'weight' : 'percent'));
      else if (key === 'setHeaderRoute' && traffic) steps.push(...headerStep(draft, path));
      else if (key === 'pause') steps.push(pauseStep(draft, path, gate));
      else if (key === 'analysis') steps.push(...analysisSteps(draft, path, analyses, gate));
      else if (key === 'experiment' || key === 'plugin') steps.push(standIn(draft, path, gate));
      else lose(draft, path);
    }
  }
  return {
    traffic,
    steps,
    checks: analyses.convert([...CANARY, 'analysis'], true).flatMap((metric) => metric?.check ?? []),
  };
}

function weightStep(draft: Draft, path: Path, earlier: JsonObject[], unit: 'percent' | 'weight'): JsonObject[] {
  // A router may count in thousandths, say, where pods are counted in hundredths.
  const total = read(
    draft,
    [...CANARY, 'trafficRouting', 'maxTrafficWeight'],
    z.int('a whole number').positive('a number above 0').optional(),
  );
  const percent = total
    ? Math.ceil((read(draft, path, z.number('a number')) * 100) / total)
    : read(draft, path, weight);
  if (earlier.every((step) => Number(step[unit] ?? 0) <= percent)) return [{ [unit]: percent }];
  lose(draft, path, 'A canary only grows.');
  return [];
}

function pauseStep(draft: Draft, path: Path, gate: JsonObject): JsonObject {
  read(draft, path, z.looseObject({}, 'a map, such as {} or {duration: 1h}').optional());
  loseAllBut(draft, path, ['duration']);
  const milliseconds = read(draft, [...path, 'duration'], time);
  return milliseconds === undefined ? gate : { wait: formatDuration(milliseconds) };
}

function analysisSteps(draft: Draft, path: Path, analyses: Analyses, gate: JsonObject): JsonObject[] {
  const metrics = analyses.convert(path, false);
  const converted = metrics.filter((metric) => metric !== undefined);
  if (converted.length > 1) draft.note(`the metrics of ${formatPath(path)} are measured one after another`);
  return [
    ...converted.flatMap(({ check, initialDelay }) => [...(initialDelay ? [{ wait: initialDelay }] : []), { check }]),
    ...(converted.length < metrics.length ? [standIn(draft, path, gate)] : []),
  ];
}

/** A step that could have stopped a bad version must not turn into none. */
function standIn(draft: Draft, path: Path, gate: JsonObject): JsonObject {
  const message = `has no whole equivalent, so the gate ${String(gate.approval)} stands in for it`;
  draft.warn('NotConverted', path, message, 'Judge the new version yourself there, or replace the gate with a check.');
  return gate;
}

function convertBlueGreen(draft: Draft, analyses: Analyses): JsonObject {
  const converted = new Set<string>();
  const at = (field: string): Path => {
    converted.add(field);
    return [...BLUE_GREEN, field];
  };
  const blueGreen = {
    activeService: read(draft, at('activeService'), service),
    previewService: read(draft, at('previewService'), service.optional()),
    keepOld: formatDuration(read(draft, at('scaleDownDelaySeconds'), time) ?? ARGO_KEEPS_OLD_MS),
  };
  const steps = analysisSteps(draft, at('prePromotionAnalysis'), analyses, { approval: 'analysis' });
  const delay = read(draft, at('autoPromotionSeconds'), time);
  if (read(draft, at('autoPromotionEnabled'), flag.optional()) === false) {
    steps.push({ approval: 'promote' });
    if (delay) lose(draft, at('autoPromotionSeconds'), 'Argo ignores it too, since autoPromotionEnabled is false.');
  } else if (delay) steps.push({ wait: formatDuration(delay) });
  loseAllBut(draft, BLUE_GREEN, [...converted]);
  return { blueGreen, steps };
}
