// Built into a file of its own and into a workflow bundle, because the SDK loads a failure converter by its path.
import { DefaultFailureConverter, type FailureConverter } from '@temporalio/common';
import { keyFaultIn } from './key-fault.js';

const hiding = new DefaultFailureConverter({ encodeCommonAttributes: true });

/** Moves messages and stack traces into a payload, where the codec reaches them. */
export const failureConverter: FailureConverter = {
  failureToError: (...args) => hiding.failureToError(...args),
  errorToFailure(thrown, ...rest) {
    // A worker with the wrong key must say so in clear. Under that key, nobody else could read the history again.
    const message = keyFaultIn((thrown as Partial<Error> | undefined)?.message);
    return message
      ? { message, applicationFailureInfo: { type: 'KeyMissing' } }
      : hiding.errorToFailure(thrown, ...rest);
  },
};
