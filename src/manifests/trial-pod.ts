import { containersOf, type Pod, type PodTemplate } from '../model/kubernetes.js';

/** A quota may demand that each container says what it needs. */
const LITTLE = { cpu: '10m', memory: '32Mi' };

/**
 * A pod that pulls a template's images as its own pods would, and runs none of them: its command does not exist. It has
 * no labels, ports or volumes, so that it gets no request and takes nothing from a pod that serves.
 */
export function trialPod(template: PodTemplate, name: string, namespace: string): Pod {
  const { spec } = template;
  const distinct = new Map(containersOf(template).map((container) => [container.image, container]));
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name, namespace },
    spec: {
      containers: [...distinct.values()].map(({ name, image, imagePullPolicy, securityContext }) => ({
        name,
        image,
        imagePullPolicy,
        securityContext,
        command: ['/rollward-only-pulls'],
        resources: { requests: LITTLE, limits: LITTLE },
      })),
      restartPolicy: 'Never',
      activeDeadlineSeconds: 60,
      terminationGracePeriodSeconds: 0,
      automountServiceAccountToken: false,
      serviceAccountName: spec?.serviceAccountName,
      imagePullSecrets: spec?.imagePullSecrets,
      securityContext: spec?.securityContext,
      nodeSelector: spec?.nodeSelector,
      tolerations: spec?.tolerations,
      runtimeClassName: spec?.runtimeClassName,
      affinity: { nodeAffinity: spec?.affinity?.nodeAffinity },
    },
  };
}
