// Seeded traffic for a canary and the old pods, and three ways to judge it.
import { freshComparison, judgeComparison, withLook } from '../../src/planning/checks/compare.js';
import type { Window } from '../../src/planning/checks/sequential-test.js';

export const ALPHA = 0.01;
const BASE_RATE = 0.01;
const REQUESTS_A_LOOK = 2000;

/** A linear congruential generator. Its high bits are good enough to count with. */
function seeded(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return () => ((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 0) / 2 ** 32;
}

/** By the gaps between events, which is quick when they are rare. */
function binomial(random: () => number, trials: number, chance: number) {
  let events = -1;
  for (let at = 0; at <= trials; events++) at += 1 + Math.floor(Math.log(1 - random()) / Math.log1p(-chance));
  return events;
}

type Weather = (look: number, random: () => number) => { volume: number; old: number; new: number; share: number };

export const TRAFFIC = {
  steady: () => ({ volume: 1, old: 1, new: 1, share: 0.1 }),
  /** The rate swings fivefold, the volume threefold, and the weight rises. */
  drifting: (look) => {
    const rate = 1 + Math.sin(look / 6) / 1.5;
    return {
      volume: 1 + Math.cos(look / 9) / 2,
      old: rate,
      new: rate,
      share: Math.min(0.5, 0.1 + Math.floor(look / 20) / 10),
    };
  },
  /** In one look of twenty, a dependency fails for both versions. */
  bursty: (_, random) => {
    const rate = random() < 0.05 ? 10 : 1;
    return { volume: 0.2 + 1.6 * random(), old: rate, new: rate, share: 0.1 };
  },
  /** Outside the guarantee: each version has bursts of its own, as when one node is ill. */
  'bursts apart': (_, random) => ({
    volume: 1,
    old: random() < 0.05 ? 10 : 1,
    new: random() < 0.05 ? 10 : 1,
    share: 0.1,
  }),
} satisfies Record<string, Weather>;

/** Each says whether it raises an alarm, given the latest window and the counters. */
const JUDGES: Record<string, () => (window: Window, before: Window, after: Window) => boolean> = {
  compare() {
    let comparison = freshComparison();
    return (_, before, after) => {
      const lookAt = ({ old, new: fresh }: Window) => ({ old: { pod: old }, new: { pod: fresh } });
      comparison = withLook({ ...comparison, from: lookAt(before) }, lookAt(after), 0);
      return judgeComparison(comparison, { alpha: ALPHA }, 0, Infinity).verdict === 'failed';
    };
  },
  threshold: () => (window) => window.new.events > 2 * BASE_RATE * window.new.total,
  'z-test':
    () =>
    (_, __, { old, new: fresh }) => {
      const pooled = (old.events + fresh.events) / (old.total + fresh.total);
      const spread = Math.sqrt(pooled * (1 - pooled) * (1 / old.total + 1 / fresh.total));
      return fresh.events / fresh.total - old.events / old.total > 2.326 * spread;
    },
};

/** For each judge: the share of the runs with an alarm, and the median of the canary's requests until then. */
export function simulate(weather: Weather, ratio: number, runs: number, looks = 100) {
  const alarms = Object.fromEntries(Object.keys(JUDGES).map((name) => [name, [] as number[]]));
  for (let seed = 0; seed < runs; seed++) {
    const random = seeded(seed);
    const judges = new Map(Object.entries(JUDGES).map(([name, start]) => [name, start()]));
    let before: Window = { old: { events: 0, total: 0 }, new: { events: 0, total: 0 } };
    for (let look = 0; look < looks && judges.size > 0; look++) {
      const now = weather(look, random);
      const draw = (share: number, rate: number) => {
        const total = Math.round(REQUESTS_A_LOOK * now.volume * share);
        return { total, events: binomial(random, total, BASE_RATE * rate) };
      };
      const window = { old: draw(1 - now.share, now.old), new: draw(now.share, now.new * ratio) };
      const add = (side: 'old' | 'new') => ({
        events: before[side].events + window[side].events,
        total: before[side].total + window[side].total,
      });
      const after = { old: add('old'), new: add('new') };
      for (const [name, judge] of judges)
        if (judge(window, before, after) && judges.delete(name)) alarms[name]!.push(after.new.total);
      before = after;
    }
  }
  const summaryOf = (requests: number[]) => ({
    share: requests.length / runs,
    requests: requests.sort((a, b) => a - b)[Math.floor(runs / 2)],
  });
  return Object.fromEntries(Object.entries(alarms).map(([name, requests]) => [name, summaryOf(requests)]));
}
