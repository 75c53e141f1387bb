// Carries out what a person has confirmed, if it is still what their screen showed.
import type { KeyObject } from 'node:crypto';
import type { Client } from '@temporalio/client';
import pLimit from 'p-limit';
import { z } from 'zod';
import { RunReader } from '../../client/shared/run-reader.js';
import { releaseWork, rolloutWork, type Work } from '../../client/shared/work.js';
import { approveAs, type Signer, signedSignal } from '../../client/signed.js';
import { launch } from '../../client/start.js';
import { decide, hasNoWorker, signalRun } from '../../client/steer.js';
import { readRequest } from '../../manifests/read-request.js';
import { readReleaseRequest } from '../../manifests/release-request.js';
import type { Decision } from '../../model/approvals.js';
import type { AuditRecord } from '../../model/audit.js';
import { parseInput } from '../../model/parse.js';
import type { Status } from '../../model/result.js';
import { oneOf } from '../../model/schema-parts.js';
import { DEFAULT_CLUSTER, type Sender, type SignalName } from '../../model/workflow-contract.js';
import { ACTION_KINDS, type ActionAnswer, type ActionRequest, LONGEST_REASON } from '../api.js';
import { type Actor, checkMayView, type Offer, offersFor, type RunFacts, type Waiting } from './offers.js';
import { runId, workflowId } from './queries.js';
import { Refused } from './refusals.js';
import { RunWatch } from './run.js';

const REASON = `a reason of 1 to ${LONGEST_REASON} characters`;
const requestSchema = z.strictObject(
  {
    id: workflowId,
    runId,
    kind: oneOf(...ACTION_KINDS),
    seen: z.string("the action's seen"),
    reason: z.string(REASON).trim().min(1, REASON).max(LONGEST_REASON, REASON),
  },
  'a map with id, runId, kind, seen and reason',
);

const LOOK_AGAIN = 'Look at the run again.';
const PENDING = { message: 'Temporal has it. It takes effect when a worker takes it up.', pending: true };

export function parseAction(body: unknown): ActionRequest {
  return parseInput(requestSchema, body);
}

interface Asker {
  sender: Required<Sender>;
  /** Absent for someone who is not verified, whose name is then only a claim. */
  signer?: Signer;
}

export async function act(
  client: Client,
  request: ActionRequest,
  actor: Actor,
  key: KeyObject | undefined,
): Promise<ActionAnswer> {
  const facts = await new RunWatch(client, request.id, request.runId).read();
  checkMayView(facts, actor);
  const { action, gates } = offerFor(request, facts, actor);
  const { kind, reason } = request;
  const { person, name } = actor;
  const asker = { sender: { actor: name, reason }, signer: person && key && { person, key, reason } };
  const reader = new RunReader(client, { workflowId: facts.record.id, runId: facts.record.runId });
  switch (kind) {
    case 'approve':
      return answerOf(await pLimit(20).map(gates, (gate) => approve(client, gate, asker)));
    case 'reject':
      return steer(reader, 'abort', withReason(asker, `rejected at gate ${action.gate ?? ''}: ${reason}`));
    case 'pause':
    case 'resume':
    case 'abort':
      return steer(reader, kind, asker);
    case 'retry':
    case 'skip': {
      const fields = { ...(await signatureOf(reader, kind, asker)), stage: action.stage };
      return answerOf([(await decide(reader, kind, asker.sender, fields)).decision]);
    }
    case 'undo':
      return undo(client, facts.record, asker);
  }
}

function offerFor({ kind, seen }: ActionRequest, facts: RunFacts, actor: Actor): Offer {
  const offer = offersFor(facts, actor).find(({ action }) => action.kind === kind && action.seen === seen);
  if (offer?.action.denied) throw new Refused(403, offer.action.denied, 'Ask someone who may.');
  if (offer) return offer;
  const { status, record } = facts;
  const why =
    kind === 'undo' && record.outcome && !facts.mayUndo
      ? 'This run is not the latest change of its target, or has left nothing to go back to.'
      : `The run has changed since your screen showed it.${status.outcome ? ` It has ended as ${status.outcome}.` : ''}`;
  throw new Refused(409, `Nothing was done. ${why}`, LOOK_AGAIN);
}

function withReason({ sender, signer }: Asker, reason: string): Asker {
  return { sender: { ...sender, reason }, signer: signer && { ...signer, reason } };
}

async function signatureOf(
  reader: RunReader,
  signal: Exclude<SignalName, 'approve'>,
  { signer }: Asker,
): Promise<object> {
  return signer ? signedSignal(reader, signal, signer) : {};
}

/** Straight to the run that has the gate. Its release would pass it on to stages that were not on the screen. */
async function approve(client: Client, { ref, gate }: Waiting, asker: Asker): Promise<Decision | undefined> {
  const reader = new RunReader(client, ref);
  const { decision } = await (asker.signer
    ? approveAs(reader, { ...asker.signer, gate: gate.name, change: gate.change })
    : decide(reader, 'approve', asker.sender, { step: gate.name }));
  return decision;
}

function answerOf(decisions: (Decision | undefined)[]): ActionAnswer {
  const answered = decisions.filter((decision) => decision !== undefined);
  const message = [...new Set(answered.map((decision) => decision.message))].join(' ');
  if (answered.some(({ accepted }) => !accepted)) throw new Refused(409, message, LOOK_AGAIN);
  return answered.length < decisions.length ? PENDING : { message, pending: false };
}

const EFFECTS = {
  pause: { shows: ({ waitingFor }: Status) => waitingFor === 'resume', message: 'It is paused.' },
  resume: { shows: ({ waitingFor }: Status) => waitingFor !== 'resume', message: 'It goes on.' },
  abort: { shows: ({ steerable }: Status) => !steerable, message: 'It is aborted.' },
};

async function steer(reader: RunReader, signal: keyof typeof EFFECTS, asker: Asker): Promise<ActionAnswer> {
  const { shows, message } = EFFECTS[signal];
  await signalRun(reader, signal, asker.sender, await signatureOf(reader, signal, asker));
  const status = await reader.readWhen((seen) => shows(seen) || !seen.steerable || hasNoWorker(seen));
  // The signal may have crossed the run's last step, and only a worker's journal tells.
  const { journal } = (status.outcome && (await reader.lastStatus())) || status;
  const wasLate = journal.some(
    (entry) => entry.message.startsWith(`The ${signal} `) && entry.message.includes(' came too late: '),
  );
  if (wasLate || (signal === 'abort' && status.outcome === 'succeeded') || (signal === 'pause' && !status.steerable))
    throw new Refused(409, `It was too late to ${signal}.`, LOOK_AGAIN);
  return shows(status) && !hasNoWorker(status) ? { message, pending: false } : PENDING;
}

async function undo(client: Client, record: AuditRecord, { sender }: Asker): Promise<ActionAnswer> {
  const { workflowId: id, runId } = await launch(client, {
    ...undoWork(record, sender),
    cluster: record.cluster ?? DEFAULT_CLUSTER,
  });
  return { message: 'The undo has started.', pending: false, started: { id, runId } };
}

function undoWork({ type, target, namespace, release }: AuditRecord, sender: Sender): Work {
  if (type === 'release') {
    const input = { name: target?.replace(/^release\//, ''), namespace, toRevision: release?.previous, ...sender };
    return releaseWork(input, readReleaseRequest(input).request);
  }
  const input = { target, namespace, toRevision: 0, ...sender };
  return rolloutWork(input, readRequest(input).request);
}
