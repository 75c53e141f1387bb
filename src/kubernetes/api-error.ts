import { error, type Finding } from '../model/findings.js';

const QUOTA_RACE = /^Operation cannot be fulfilled on (cluster)?resourcequotas/;
const STARTING_UP = /not yet ready to handle request|status unknown for quota/;
const DENIED_BY_WEBHOOK = /^admission webhook "[^"]*" denied the request/;

/** Admission reuses statuses: its 409 may be a race for quota and its 404 a denial. Gives the status to act on. */
function meaningOf(status: number, message: string): number {
  if ((status === 409 && QUOTA_RACE.test(message)) || (status === 403 && STARTING_UP.test(message))) return 503;
  // A webhook chooses its own status. Only these two ask for another try.
  return DENIED_BY_WEBHOOK.test(message) && status !== 429 && status !== 503 ? 403 : status;
}

/** A request that the API server refused, or, with `status` 0, did not answer. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;
  /** From the answer's Retry-After header. */
  readonly retryAfterMs: number;

  constructor(status: number, message: string, retryAfterMs = 0) {
    super(message.slice(0, 2000));
    this.retryAfterMs = retryAfterMs;
    this.status = meaningOf(status, message);
  }

  /** The one place that decides what is worth another try. Credentials may rotate, so a 401 is. */
  get isTransient(): boolean {
    return [0, 401, 408, 409, 410, 429].includes(this.status) || this.status >= 500;
  }

  toFinding(): Finding {
    if (this.isTransient) {
      const remedy = "Check the worker's kubeconfig and network. For a local cluster, run: rollward dev --sandbox";
      return error('ClusterUnreachable', this.message, remedy);
    }
    if (this.status === 403 && / cannot \S+ resource /.test(this.message)) {
      return error('Forbidden', this.message, 'Grant that permission with a Role and a RoleBinding.');
    }
    if (this.message.includes('exceeded quota')) return error('QuotaExceeded', this.message, 'Raise the quota.');
    if (this.status === 403 || this.message.includes('denied')) {
      return error('AdmissionDenied', this.message, 'Change what the API server objects to.');
    }
    if (this.message.includes('does not support dry run')) {
      const remedy = 'Rollward tries each change first. Have the webhook declare sideEffects as None or NoneOnDryRun.';
      return error('UnsupportedCluster', this.message, remedy);
    }
    return error('InvalidInput', this.message, 'Correct what the API server names.');
  }
}

export function hasStatus(thrown: unknown, ...statuses: number[]): boolean {
  return thrown instanceof ApiError && statuses.includes(thrown.status);
}

/** Gives `undefined` in place of an error with one of these statuses. */
export async function unless<T>(statuses: number[], request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (thrown) {
    if (hasStatus(thrown, ...statuses)) return undefined;
    throw thrown;
  }
}
