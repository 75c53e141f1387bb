import { digest } from '../model/digest.js';
import type { Pod } from '../model/kubernetes.js';
import { commandLine, type PodSpec, schedulerContainer } from './pod-setup.js';

const SMALL = { cpu: '10m', memory: '64Mi' };

/**
 * A pod that only has to be bound. It takes the scheduler's own image and security settings, which the cluster is known to admit, and would
 * only print a version if it started before it is deleted.
 */
export function canaryPod(scheduler: PodSpec, namespace: string, profile: string, key: string): Pod {
  const container = schedulerContainer(scheduler);
  const { program } = commandLine(container);
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name: `rollward-canary-${digest([key, profile])}`,
      namespace,
      labels: { 'app.kubernetes.io/managed-by': 'rollward' },
    },
    spec: {
      schedulerName: profile,
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
      imagePullSecrets: scheduler.imagePullSecrets,
      tolerations: scheduler.tolerations,
      serviceAccountName: scheduler.serviceAccountName,
      securityContext: scheduler.securityContext,
      containers: [
        {
          name: 'canary',
          image: container.image,
          [container.command ? 'command' : 'args']: [...program, '--version'],
          resources: { requests: SMALL, limits: SMALL },
          securityContext: container.securityContext,
        },
      ],
    },
  };
}

/** "Successfully bound pod to node", in the text and the JSON format. */
export function logsBinding(log: string, pod: string): boolean {
  return log.split('\n').some((line) => line.includes(pod) && /successfully bound|bound successfully/i.test(line));
}

/** The last errors of a scheduler's log, which is where it says why it binds nothing. */
export function lastErrors(log: string): string[] {
  return log
    .split('\n')
    .filter((line) => /^[EF]\d{4} |"err":/.test(line))
    .slice(-2)
    .map((line) => line.replace(/^.*?\] /, '').slice(0, 300));
}
