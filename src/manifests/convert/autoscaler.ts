import { formatPath, type Path } from '../../model/json.js';
import type { Draft } from './draft.js';

/** Each field of an autoscaling/v2beta1 metric, and its place in v2. An average wins over a value, so it is last. */
const MOVES: [from: string, to: Path, targetType?: string][] = [
  ['target', ['describedObject']],
  ['metricName', ['metric', 'name']],
  ['selector', ['metric', 'selector']],
  ['metricSelector', ['metric', 'selector']],
  ['targetValue', ['target', 'value'], 'Value'],
  ['averageValue', ['target', 'averageValue'], 'AverageValue'],
  ['targetAverageValue', ['target', 'averageValue'], 'AverageValue'],
  ['targetAverageUtilization', ['target', 'averageUtilization'], 'Utilization'],
];

export function upgradeAutoscaler(draft: Draft): void {
  draft.moveTo('autoscaling/v2');
  for (const metric of draft.items(['spec', 'metrics'])) {
    for (const source of draft.keys(metric).filter((key) => key !== 'type')) {
      const at = [...metric, source];
      for (const [from, to, targetType] of MOVES) {
        const value = draft.get([...at, from]);
        if (value === undefined || (from === 'target' && source !== 'object')) continue;
        draft.set([...at, from], undefined);
        draft.set([...at, ...to], value);
        if (targetType) draft.set([...at, 'target', 'type'], targetType);
        draft.note(`${formatPath([...at, from])} becomes ${formatPath(to)}`);
      }
    }
  }
}
