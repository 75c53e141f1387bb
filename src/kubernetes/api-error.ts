import { error, type Finding } from '../model/findings.js';

/** A request that the API server refused, or, with `status` 0, did not answer. */
export class ApiError extends Error {
  override readonly name = 'ApiError';
  readonly status: number;

  constructor(status: number, message: string) {
    super(message.slice(0, 2000));
    this.status = status;
  }

  /** The one place that decides what is worth another try. Credentials may rotate, so a 401 is. */
  get isPassing(): boolean {
    return [0, 401, 408, 409, 410, 429].includes(this.status) || this.status >= 500;
  }

  toFinding(): Finding {
    if (this.isPassing) {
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
