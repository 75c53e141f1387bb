import { type Finding, warning } from '../../model/findings.js';
import { count, someOf } from '../../model/wording.js';
import type { Outbox } from '../../temporal/outboxes.js';

const MOST_RUNS = 3;

/** One finding for each receiver that is being retried, and one for each that has lost notifications. */
export function deliveryFindings(outboxes: Outbox[]): Finding[] {
  const failures = outboxes
    .flatMap(({ id, deliveries }) =>
      (deliveries?.failing ?? []).map((failing) => ({ ...failing, outbox: id, run: deliveries?.workflowId ?? '' })),
    )
    .sort((a, b) => a.since.localeCompare(b.since));

  return [...new Set(failures.map(({ receiver }) => receiver))].flatMap((receiver) =>
    (['waiting', 'lost'] as const).flatMap((fate) => {
      const own = failures.filter((each) => each.receiver === receiver && each[fate] > 0);
      const [first, latest] = [own[0], own.at(-1)];
      if (!first || !latest) return [];
      const total = own.reduce((sum, each) => sum + each[fate], 0);
      const what = `${count(total, 'notification')} for receiver ${receiver}`;
      const runs = [...new Set(own.map(({ run }) => run))];
      const evidence = [`Of ${someOf(runs, MOST_RUNS)}.`];
      if (fate === 'lost') {
        const remedy = "Correct the receiver, or take it out of the worker's configuration.";
        return warning('NotDelivered', `Gave up ${what}, which ${latest.why}.`, remedy, evidence);
      }
      const remedy = `They are tried for three days. To drop a run's: temporal workflow terminate -w ${first.outbox}`;
      const message = `Retrying ${what}, which ${latest.why}. It has been failing since ${first.since}.`;
      return warning('NotDelivered', message, remedy, evidence);
    }),
  );
}
