import type { ReactNode } from 'react';
import { roughly, SECOND } from '../../../audit/report/time.js';
import type { Spread, Stats } from '../../../audit/stats.js';
import { count } from '../../../model/wording.js';
import { type Figure, Figures } from '../shared/figures.js';
import { inUtc } from '../shared/time.js';

const NONE = '–';

const inWords = (seconds: number | null): string => (seconds === null ? NONE : roughly(seconds * SECOND));

function spread({ count: number, medianSeconds, p95Seconds }: Spread): Figure {
  const detail = `median of ${number}, 95th percentile ${inWords(p95Seconds)}`;
  return [inWords(medianSeconds), number > 0 ? detail : 'none to measure'];
}

/** The figures of `rollward history --stats`. */
export function StatisticsOf({ stats }: { stats: Stats }): ReactNode {
  const { since, until, rollouts, succeeded, failed, superseded, perDay, failureRate, notRestored, leftOut } = stats;
  const figures: Record<string, Figure> = {
    Rollouts: [
      String(rollouts),
      `${succeeded} succeeded, ${failed} failed${superseded > 0 ? `, ${superseded} superseded` : ''}`,
    ],
    Frequency: [perDay?.toFixed(2) ?? NONE, 'a day'],
    'Failure rate': [
      failureRate === null ? NONE : `${(failureRate * 100).toFixed(1)}%`,
      `${failed} of ${succeeded + failed}, ${notRestored} not restored`,
    ],
    Duration: spread(stats.duration),
    'Time to restore': spread(stats.timeToRestore),
  };
  return (
    <>
      <Figures of={figures} />
      <p className="note after-table">
        {since && `From ${inUtc(since)} to ${inUtc(until)} UTC, for every outcome. `}
        {leftOut > 0 &&
          `${count(leftOut, 'run')} left out: open, with no change, or a pipeline, a release or an apply.`}
      </p>
    </>
  );
}
