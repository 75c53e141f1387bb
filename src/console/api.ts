// The console's HTTP API, shared by its server and its web application. It holds only types and pure code.
import type { Serving } from '../audit/serving.js';
import type { Stats } from '../audit/stats.js';
import type { WaitingGate } from '../model/approvals.js';
import type { AuditRecord } from '../model/audit.js';
import type { Finding } from '../model/findings.js';
import type { OpenRun } from '../model/open-run.js';
import type { Status } from '../model/result.js';

/**
 * Every answer is JSON, or else a stream. One with a status of 400 or more is a `Refusal`. Every POST is JSON too.
 *
 * On loopback, each request carries `Authorization: Bearer KEY`, with the key of `PATHS.redeem`. The page keeps it in
 * `localStorage`, because a cookie would also go to every other port of 127.0.0.1. With OIDC, a cookie is the session.
 */
export const PATHS = {
  /** GET: `Session`. With no session it is a 401, whose `signIn` says how to get one. */
  session: '/api/session',
  /** POST `{ token }`, from the printed link's `?token=`: `{ key }`. A token works once. */
  redeem: '/api/redeem',
  /** POST `{}`: `{}`. */
  logOut: '/api/log-out',
  /** A page to go to, with `?to=PATH` for where to come back to. */
  logIn: '/auth/login',
  /** A stream of `Live<Now>`. */
  now: '/api/now',
  /** A stream of `Live<RunView>`, with the query of `runPath`: `id`, and maybe `run`. */
  run: '/api/run',
  /** POST `ActionRequest`: `ActionAnswer`. */
  act: '/api/act',
  /** GET, with a `HistoryQuery`: `History`. */
  history: '/api/history',
  /** GET, with a `HistoryQuery` that has no `outcome` or `limit`: `Statistics`. */
  statistics: '/api/statistics',
  /** GET, with `target`, and maybe `cluster`, `namespace` and `at`: `Versions`. */
  versions: '/api/versions',
} as const;

/** A log-in that failed comes back to `/` with this parameter, which holds a key of `LOG_IN_FAULTS`. */
export const LOG_IN_FAULT = 'login';
export const LOG_IN_FAULTS = {
  expired: 'The log-in took too long, or began in another browser. Log in again.',
  refused: "The identity provider did not confirm who you are. The console's log has the cause.",
  unreachable: "The identity provider cannot be reached. The console's log has the cause.",
} as const;

/** 400: bad input. 401: no session. 403: no right. 404: no such run for this person. 409: refused, or a stale screen. */
export interface Refusal {
  message: string;
  remedy: string;
  /** With a 401. `link`: open the link that the console printed. `oidc`: go to `PATHS.logIn`. */
  signIn?: Session['mode'];
}

export const RIGHTS = ['view', 'steer', 'approve'] as const;
export type Right = (typeof RIGHTS)[number];

/** Stands for every namespace. */
export const EVERYWHERE = '*';

export interface Session {
  mode: 'link' | 'oidc';
  name: string;
  email?: string;
  groups: string[];
  /** What this person does is signed, so it counts at a gate that has `approvers`, and records show it as verified. */
  verified: boolean;
  /** The namespaces in which this person has each right, or `[EVERYWHERE]`. */
  rights: Record<Right, string[]>;
  expiresAt: string | null;
}

// A stream is server-sent events. Read it with `fetch`, since `EventSource` cannot send a header.

/** The event `data` has the whole of it. The event `pulse` has the rest when the value is as before. */
export interface Live<Value> extends Pulse {
  /** `null` until a read has succeeded. */
  value: Value | null;
}

export interface Pulse {
  /** When Temporal last answered. */
  readAt: string | null;
  /** Why the last read failed, or is overdue. The value is then stale. */
  fault: Pick<Refusal, 'message' | 'remedy'> | null;
}

/** A stream has an event at least this often. After a few times that, the connection is lost. */
export const PULSE_MS = 2000;

/** After `refusal` the stream ends, and opening it again does not help: the session is over, or the run is not there. */
export type StreamEvent<Value> =
  | { event: 'data'; data: Live<Value> }
  | { event: 'pulse'; data: Pulse }
  | { event: 'refusal'; data: Refusal & { status: number } };

export interface Now {
  /** As `rollward list --children` orders them. `withoutQuietStages` leaves the rows that `rollward list` has. */
  runs: OpenRun[];
  /** Such as a cluster that has no worker. */
  findings: Finding[];
}

export interface RunView {
  /** Its `stages` have their children's waits. Unless this person may steer the run, it is masked as a record is. */
  status: Pick<
    Status,
    'message' | 'findings' | 'stages' | 'outline' | 'outcome' | 'waitingFor' | 'held' | 'steerable' | 'attachedTo'
  >;
  /** While the run is open, this is its record so far. */
  record: AuditRecord;
  goingBack: boolean;
  /** The gates that wait, in the run or in its stages. */
  gates: GateView[];
  /** What can be done now. */
  actions: Action[];
}

export interface GateView extends Omit<WaitingGate, 'cluster'> {
  /** The run that has the gate: this one, or a stage. */
  id: string;
  target: string | null;
  cluster: string | null;
  /** That run's change. */
  summary: AuditRecord['change'];
}

export const ACTION_KINDS = ['approve', 'reject', 'pause', 'resume', 'abort', 'retry', 'skip', 'undo'] as const;
export type ActionKind = (typeof ACTION_KINDS)[number];

export interface Action {
  kind: ActionKind;
  /** Of an approval or a rejection. */
  gate?: string;
  /** Of a retry or a skip. */
  stage?: string;
  /** For a button: "Approve gate canary". */
  label: string;
  /** For the confirmation: what will happen. */
  effect: string;
  /** Why this person may not, or `null` if they may. */
  denied: string | null;
  /** Stands for this action on the run and the change as shown. Send the one from when the confirmation opened. */
  seen: string;
}

export const LONGEST_REASON = 500;

export interface ActionRequest {
  /** The `id` and `runId` of the record. */
  id: string;
  runId: string;
  kind: ActionKind;
  seen: string;
  /** Must not be blank. */
  reason: string;
}

export interface ActionAnswer {
  /** What became of it. */
  message: string;
  /** Temporal has it, but no worker has shown its effect yet. */
  pending: boolean;
  /** The run that an undo started. */
  started?: { id: string; runId: string };
}

/** The flags of `rollward history`. One that is empty is left out, and one that is unknown is refused. */
export interface HistoryQuery {
  target?: string;
  cluster?: string;
  namespace?: string;
  /** Separated by commas. */
  outcome?: string;
  parent?: string;
  children?: 'true' | 'false';
  actor?: string;
  approver?: string;
  /** `key=value`. May be repeated. */
  label?: string | string[];
  /** A time, which is in UTC unless it has an offset, or a duration such as `7d`. */
  since?: string;
  until?: string;
  limit?: string;
}

export const HISTORY_LIMIT = { usual: 50, most: 500 };

/** Of its findings it has only the causes. */
export type HistoryRow = Pick<
  AuditRecord,
  | 'id'
  | 'runId'
  | 'parentId'
  | 'type'
  | 'outcome'
  | 'cluster'
  | 'namespace'
  | 'target'
  | 'message'
  | 'actor'
  | 'reason'
  | 'labels'
  | 'startedAt'
  | 'endedAt'
  | 'change'
  | 'approvals'
  | 'dryRun'
  | 'incomplete'
  | 'findings'
>;

/** Show the findings: they say when retention, or the bound on one request's reading, has left runs out. */
interface Found {
  findings: Finding[];
}

export interface History extends Found {
  /** Newest first. */
  rows: HistoryRow[];
  /** There are more. */
  cut: boolean;
}

export interface Statistics extends Found {
  stats: Stats;
}

export interface Versions extends Found {
  /** Oldest first: what was serving from each time on. A version that was rolled back is there too. */
  timeline: Serving[];
  /** What was serving at `at`, or is now. */
  serving: Serving;
}
