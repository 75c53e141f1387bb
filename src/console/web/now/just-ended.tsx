// A run that is rolled back leaves the list of open runs like one that succeeds. This says which it was.
import { useQueries } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import type { AuditRecord } from '../../../model/audit.js';
import type { OpenRun } from '../../../model/open-run.js';
import type { RunView } from '../../api.js';
import { runStream } from '../data/address.js';
import { eventsOf } from '../data/stream.js';
import { RecordTable } from '../history/record-table.js';
import { Section } from '../shared/parts.js';

const MOST_SHOWN = 5;
const LONGEST_READ_MS = 15_000;

/** The latest runs that have left the list since the page was loaded, without their stages. */
export function useJustEnded(open: OpenRun[] | undefined): OpenRun[] {
  const [seen, setSeen] = useState({ open, ended: [] as OpenRun[] });
  if (open !== seen.open) {
    const ids = new Set(open?.map(({ id }) => id));
    const gone = (seen.open ?? []).filter(({ id, parentId }) => parentId === null && !ids.has(id));
    setSeen({ open, ended: [...gone, ...seen.ended].slice(0, MOST_SHOWN) });
  }
  return seen.ended;
}

async function finalRecord({ id, runId }: OpenRun, signal: AbortSignal): Promise<AuditRecord | null> {
  const limited = AbortSignal.any([signal, AbortSignal.timeout(LONGEST_READ_MS)]);
  for await (const { event, data } of eventsOf<RunView>(runStream(id, runId), limited)) {
    if (event === 'data' && data.value?.record.endedAt) return data.value.record;
  }
  return null;
}

export function JustEnded({ runs }: { runs: OpenRun[] }): ReactNode {
  const answers = useQueries({
    queries: runs.map((run) => ({
      queryKey: ['ended', run.runId],
      queryFn: ({ signal }: { signal: AbortSignal }) => finalRecord(run, signal),
      staleTime: Infinity,
    })),
  });
  const records = [...new Map(answers.flatMap(({ data }) => (data ? [[data.runId, data]] : []))).values()];
  if (records.length === 0) return null;
  return (
    <Section title="Just ended">
      <RecordTable rows={records} />
      <p className="note after-table">
        The last {MOST_SHOWN} that ended while this tab was open. The <Link href="/history">history</Link> has all.
      </p>
    </Section>
  );
}
