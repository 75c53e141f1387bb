import type { AuditRecord } from '../model/audit.js';
import type { Sample } from '../model/plan.js';
import { endOf } from './filter.js';

export interface Version {
  images: string[];
  /** `null` where the records have no count for that time. */
  ready: number | null;
}

export interface Serving {
  at: string;
  state: 'settled' | 'rolling' | 'uncertain' | 'inferred' | 'unknown';
  versions: Version[];
  /** When the pods were seen so, and by which rollout. */
  seenAt: string | null;
  id: string | null;
  runId: string | null;
  message: string;
}

interface Sighting {
  record: AuditRecord;
  sample: Sample;
  time: number;
}

/** What the records of one workload say was serving at a time. */
export function servingAt(records: AuditRecord[], time: number): Serving {
  const at = new Date(time).toISOString();
  // Ordered by what was seen, not by start: a rollout that waited for the lock acts after later ones.
  const sightings = records
    .filter(({ dryRun }) => !dryRun)
    .flatMap((record) => record.samples.map((sample) => ({ record, sample, time: Date.parse(sample.at) })))
    .sort((a, b) => a.time - b.time || endOf(a.record) - endOf(b.record));
  const before = sightings.findLast((sighting) => sighting.time <= time);
  const sighting = before ?? sightings[0];
  if (!sighting) {
    const message = 'No recorded rollout saw the pods of this workload.';
    return { at, state: 'unknown', versions: [], seenAt: null, id: null, runId: null, message };
  }
  const { record, sample } = sighting;
  const { state, versions, message } = before ? after(before, time) : inferredFrom(sample);
  return { at, state, versions, seenAt: sample.at, id: record.id, runId: record.runId, message };
}

type Reading = Pick<Serving, 'state' | 'versions' | 'message'>;

function after({ record, sample }: Sighting, time: number): Reading {
  const versions = [sample.old, sample.new]
    .filter(({ ready }) => ready > 0)
    .map(({ images, ready }) => ({ images, ready }));
  if (endOf(record) > time) return { state: 'rolling', versions, message: 'A rollout was under way.' };
  const ending = `The last rollout before then ended as ${record.outcome ?? ''} at ${record.endedAt ?? ''}`;
  return record.outcome === 'succeeded' || record.outcome === 'rolled-back' || record.outcome === 'aborted'
    ? { state: 'settled', versions, message: `${ending}.` }
    : { state: 'uncertain', versions, message: `${ending}, so the pods may have changed since it last saw them.` };
}

function inferredFrom({ old }: Sample): Reading {
  return {
    state: 'inferred',
    versions: old.images.length > 0 ? [{ images: old.images, ready: null }] : [],
    message: 'No record is that old. This is what the first recorded rollout found.',
  };
}
