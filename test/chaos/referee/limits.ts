import { IN_PLACE_KINDS } from '../../support/workloads.js';
import type { Draw } from '../draw.js';

const share = (amount: number | string, size: number) =>
  typeof amount === 'number' ? amount : (size * Number(amount.replace('%', ''))) / 100;

/** What the draw allows at a size, by the rules of docs/reference/rollout.md. */
export function limitsAt({ kind, limits, features }: Draw, size: number) {
  if (features.blueGreen) return { floor: size, surge: size };
  const { maxSurge = 0, maxUnavailable = 0, minimumReplicas = 0, updatePercent, strategy } = limits;
  if (strategy === 'recreate') return { floor: 0, surge: 0 };
  if (updatePercent) {
    const batch = Math.ceil((size * Math.abs(updatePercent)) / 100);
    return updatePercent > 0 ? { floor: size, surge: batch } : { floor: size - batch, surge: 0 };
  }
  const surge = IN_PLACE_KINDS.includes(kind) ? 0 : Math.ceil(share(maxSurge, size));
  const missing = (kind === 'DaemonSet' ? Math.ceil : Math.floor)(share(maxUnavailable, size));
  // With no surge, one pod has to stop, whatever was asked for.
  const highest = surge > 0 ? size : size - 1;
  return { floor: Math.min(highest, Math.max(size - missing, minimumReplicas)), surge };
}
