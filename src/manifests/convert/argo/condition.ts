export interface Limits {
  min?: number;
  max?: number;
}

const COMPARISON =
  /^\s*(?:result(?:\[0\])?|asFloat\(result(?:\[0\])?\))\s*(<=?|>=?|==)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*$/;
const OPPOSITES = new Map([
  ['<', '>='],
  ['<=', '>'],
  ['>', '<='],
  ['>=', '<'],
]);

/** The limits that a condition sets, if it only compares the result with numbers. */
export function limitsOf(condition: string, of: 'success' | 'failure'): Limits | undefined {
  const limits: Limits = {};
  for (const term of condition.split(of === 'success' ? /&&|\band\b/ : /\|\||\bor\b/)) {
    const [, given = '', number] = COMPARISON.exec(term) ?? [];
    const operator = of === 'success' ? given : OPPOSITES.get(given);
    if (!operator) return undefined;
    const limit = inclusive(operator, Number(number));
    if (!operator.startsWith('<')) limits.min = Math.max(limit, limits.min ?? -Infinity);
    if (!operator.startsWith('>')) limits.max = Math.min(limit, limits.max ?? Infinity);
  }
  return limits;
}

/** A check passes a value that is at its limit, so `< 1` must become a max that is just below 1. */
function inclusive(operator: string, limit: number): number {
  if (operator.endsWith('=')) return limit;
  const step = (Math.abs(limit) || 1) * 1e-9;
  return Number((operator === '<' ? limit - step : limit + step).toPrecision(12));
}
