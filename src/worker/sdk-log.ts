import { type ActivityInterceptorsFactory, DefaultLogger, type LogEntry } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { Finding } from '../model/findings.js';
import { isObject } from '../model/json.js';
import { formatTarget, type Target } from '../model/target.js';

interface Place {
  namespace?: string;
  target?: Target;
}

interface Meta {
  workflowId?: string;
  runId?: string;
  workflowRunId?: string;
  workflowType?: string;
  activityType?: string;
  attempt?: number;
  subject?: { namespace?: string; target?: string };
  error?: unknown;
}

const LONGEST_ERROR = 500;

/** Passes on the SDK's warnings, with chosen fields only: the others hold task tokens and a failure's details. */
export function sdkLogger(log: Logger): DefaultLogger {
  return new DefaultLogger('WARN', ({ level, message, meta = {} }: LogEntry) => {
    const { workflowId, runId, workflowRunId, workflowType, activityType, attempt, subject, error } = meta as Meta;
    // The SDK also warns of an outcome such as a rollback, which is logged elsewhere. Only a bug has a stack.
    if (message === 'Workflow failed' && isObject(error) && !error.stack) return;
    const run = { workflowId, runId: runId ?? workflowRunId, type: workflowType, ...subject };
    const fields = { event: 'sdk', ...run, activity: activityType, attempt, ...describeError(error) };
    log[level === 'ERROR' ? 'error' : 'warn'](fields, message);
  });
}

function describeError(error: unknown): object {
  if (error === undefined) return {};
  const { message = error, nonRetryable, details } = isObject(error) ? error : ({} as Record<string, unknown>);
  // A verdict's text can quote a webhook or a container, and a log has more readers than a history.
  if (nonRetryable === true && Array.isArray(details) && Array.isArray(details[0]))
    return { causes: (details[0] as Finding[]).map(({ code }) => code) };
  return { error: typeof message === 'string' ? message.slice(0, LONGEST_ERROR) : undefined };
}

/** Adds the workload to the SDK's log of an activity, under `subject`, since `namespace` there is Temporal's. */
export const namingSubject: ActivityInterceptorsFactory = ({ info }) => {
  // Local activities get the user's input before it has been checked, so none of it is logged.
  if (info.isLocal) return {};
  let subject: Meta['subject'];
  return {
    inbound: {
      execute(input, next) {
        const [task] = input.args;
        const { namespace, target } = (isObject(task) ? (task.lock ?? task.request ?? task) : {}) as Place;
        subject = { namespace, target: target?.name && formatTarget(target) };
        return next(input);
      },
    },
    outbound: { getLogAttributes: (attributes, next) => next({ ...attributes, subject }) },
  };
};
