import type { KubeApi } from '../../kubernetes/api.js';
import { hasStatus } from '../../kubernetes/api-error.js';
import { readLog } from '../../kubernetes/pod-log.js';
import { type ContainerRef, type Finding, Problem } from '../../model/findings.js';
import { omit } from '../../model/json.js';
import type { Pod } from '../../model/kubernetes.js';
import { formatTarget, type Target } from '../../model/target.js';
import { type LastOutput, outputLines } from '../../planning/diagnosis/last-output.js';
import { statusesOf } from '../../planning/scaling/readiness.js';
import { storeLog } from './log-secret.js';

export interface Keeper {
  api: KubeApi;
  /** Findings reach only those who may see a log: they are encrypted, or go straight to a terminal. */
  showsLogs?: boolean;
}

/** The workload whose Secret it is. An `owner` is one that no rollback or undo will delete. */
export interface Home {
  workload: string;
  owner?: Target;
}

/** The most that a rollback waits for a log to be read, and again for it to be stored. */
const PATIENCE_MS = 2000;
const TAIL = { tailLines: 100, limitBytes: 2 * 1024 * 1024 };
/** A run carries up to 50 findings in one payload. */
const MOST_SHOWN = 3000;
const MOST_STORED = 20_000;

export function homeOf(target: Target, stays: boolean): Home {
  return { workload: formatTarget(target), ...(stays && { owner: target }) };
}

function briefly(api: KubeApi): KubeApi {
  return api.until(AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...(api.signal ? [api.signal] : [])]));
}

/** Why a log was not read or stored. It omits the API server's message, in which a webhook may quote the Secret. */
function whyNot(thrown: unknown, what: string): string {
  if (hasStatus(thrown, 403)) return `the API server does not let Rollward ${what}`;
  return hasStatus(thrown, 404) ? 'the pod has gone' : `Rollward failed to ${what}`;
}

export interface Reading extends LastOutput {
  container: ContainerRef;
  /** Why neither log could be read. */
  gap?: string;
}

/** Reads a container's current and previous logs, and its status. It never throws. */
export async function readOutput(api: KubeApi, container: ContainerRef): Promise<Reading> {
  const { namespace, pod: name } = container;
  const hurried = briefly(api);
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name } };
  let gap: string | undefined;
  const [current, previous, live] = await Promise.all([
    readLog(hurried, pod, { container: container.name, ...TAIL }).catch((thrown: unknown) => {
      gap = whyNot(thrown, 'get pods/log');
      return undefined;
    }),
    readLog(hurried, pod, { container: container.name, ...TAIL, previous: true }).catch(() => undefined),
    hurried.get<Pod>('Pod', namespace, name).catch(() => undefined),
  ]);
  const status = live && statusesOf(live).find((each) => each.name === container.name);
  return { container, current, previous, status, gap: previous === undefined ? gap : undefined };
}

/** Puts what was read where it outlasts the pod. Gives the lines, or a sentence on where they are. It never throws. */
export async function keepOutput(
  { api, showsLogs }: Keeper,
  { workload, owner }: Home,
  reading: Reading,
): Promise<{ log?: string[]; note?: string }> {
  const { container, gap } = reading;
  const lost = (why: string): string =>
    `Its log could not be kept: ${why}. While the pod exists, read it with: kubectl logs ${container.pod} -n ${container.namespace} -c ${container.name}`;
  const lines = outputLines(reading, showsLogs ? MOST_SHOWN : MOST_STORED);
  if (lines.length === 0) return { note: gap ? lost(gap) : 'It printed nothing.' };
  if (showsLogs) return { log: lines, note: gap && lost(gap) };
  try {
    const hurried = briefly(api);
    const live = owner && (await hurried.get(owner.kind, container.namespace, owner.name));
    const command = await storeLog(hurried, { workload, owner: live }, container, lines);
    const what = gap ? `Its log could not be kept: ${gap}. Read its termination message` : 'Read its last output';
    return { note: `${what} with: ${command}` };
  } catch (thrown) {
    return { note: lost(whyNot(thrown, 'write a Secret')) };
  }
}

/** The finding, with the output of the container that it names, or with the way to that. */
export async function withLog(keeper: Keeper, home: Home, finding: Finding, read?: Reading): Promise<Finding> {
  const reading = read ?? (finding.container && (await readOutput(keeper.api, finding.container)));
  if (!reading) return finding;
  const { log, note } = await keepOutput(keeper, home, reading);
  // A notification or a report has the remedy, and not the output.
  const pointer = log && !finding.remedy ? 'Read its last output, which rollward status prints.' : undefined;
  return { ...withNote(omit(finding, 'container'), note ?? pointer), ...(log && { log }) };
}

/** Two commands in one line could not be told apart. The remedy keeps the one that shows the most output. */
function withNote(finding: Finding, note: string | undefined): Finding {
  const { remedy, evidence } = finding;
  if (note === undefined) return finding;
  if (!remedy.includes('kubectl ')) return { ...finding, remedy: `${remedy} ${note}`.trim() };
  return remedy.includes('kubectl logs') || !note.includes('kubectl ')
    ? { ...finding, evidence: [...evidence, note] }
    : { ...finding, evidence: [...evidence, remedy], remedy: note };
}

/** A failure is followed by a rollback, which deletes the pods. So their output is taken on its way out. */
export async function keepingLogs<T>(keeper: Keeper, home: Home, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (thrown) {
    if (!(thrown instanceof Problem) || !thrown.findings.some(({ container }) => container)) throw thrown;
    const findings: Finding[] = [];
    for (const finding of thrown.findings) findings.push(await withLog(keeper, home, finding));
    throw new Problem(...findings);
  }
}
