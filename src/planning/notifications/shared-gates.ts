// Each workload of a release tells of its own gate, but one approval opens the gate for all that wait. So people get one
// message for each approval that they have to give.
import { type Notification, releaseAtGate } from '../../model/notifications.js';

/** How long the workloads get to tell of one approval. Those that have not by then still wait. */
const SETTLING_MS = 10_000;

/** A stored format: a gate of a release that people have been told of. */
export interface SharedGate {
  key: string;
  waiting: Pick<Notification, 'stage' | 'gate'>[];
  /** The approval that they have been told of since. */
  approved?: Notification;
  settlesAt?: number;
}

export interface Passed {
  gates: SharedGate[];
  /** What the receivers get. */
  passed: Notification[];
}

export function withNews(gates: SharedGate[], news: Notification, now: number): Passed {
  if (news.outcome) return { gates: [], passed: [news] };
  // A workload that fails leaves its gate without a word, and may come to it again.
  if (news.event === 'held') return { gates: gates.filter(({ approved }) => approved), passed: [news] };
  const release = releaseAtGate(news);
  if (!release) return { gates, passed: [news] };

  const { stage, gate } = news;
  const key = `${release.workflowId} ${gate?.name ?? ''}`;
  const known = gates.find((each) => each.key === key) ?? { key, waiting: [] };
  const others = known.waiting.filter((each) => each.stage?.workflowId !== stage?.workflowId);
  const whole = { ...news, change: release.change };
  const after = (changes: Partial<SharedGate>, isNews: boolean): Passed => ({
    gates: [...gates.filter((each) => each !== known), { ...known, ...changes }],
    passed: isNews && !known.approved ? [whole] : [],
  });
  if (news.event === 'approved') return after({ waiting: others, approved: whole, settlesAt: now + SETTLING_MS }, true);
  const isTold = others.some((each) => JSON.stringify(each.gate?.approvers) === JSON.stringify(gate?.approvers));
  return after({ waiting: [...others, { stage, gate }] }, !isTold);
}

/** A gate is announced again if an approval has left some workloads waiting. */
export function settled(gates: SharedGate[], now: number): Passed {
  const result: Passed = { gates: [], passed: [] };
  for (const gate of gates) {
    const { key, waiting, approved, settlesAt = Infinity } = gate;
    if (!approved || now < settlesAt) result.gates.push(gate);
    else if (waiting.length > 0) {
      const again = { id: `${approved.id}-rest`, at: new Date(now).toISOString(), approval: undefined };
      result.passed.push({ ...approved, ...again, event: 'gate-waiting', ...waiting[0] });
      result.gates.push({ key, waiting });
    }
  }
  return result;
}
