import { error, type Finding } from '../../model/findings.js';
import { ApiError } from '../api-error.js';

/** What a credential plugin or an OIDC provider gives. */
export interface Issued {
  token?: string;
  cert?: string;
  key?: string;
  expiresAt: number;
}

/** There are no credentials to send. It counts as a 401, so a rollout waits for someone to mend it. */
export class CredentialError extends ApiError {
  readonly #remedy: string;

  constructor(message: string, remedy: string) {
    super(401, message);
    this.#remedy = remedy;
  }

  override toFinding(): Finding {
    return error('ClusterUnreachable', this.message, this.#remedy);
  }
}
