import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { manifestOf } from '../test/support/workloads.js';

/** The shape of Online Boutique: twelve Deployments of one pod, with twelve Services and eleven accounts. */
function lookAlike() {
  return Array.from({ length: 12 }, (_, index) => {
    const [name, hasAccount] = [`part-${index}`, index > 0];
    const podSpec = hasAccount ? { serviceAccountName: name } : {};
    const spec = { selector: { app: name }, ports: [{ port: 80 }] };
    return [
      manifestOf('Deployment', { name, replicas: 1, labels: { app: name }, podSpec }),
      { apiVersion: 'v1', kind: 'Service', metadata: { name }, spec },
      ...(hasAccount ? [{ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } }] : []),
    ];
  }).flat();
}

/** Gives the application's manifests, with the image that `imageOf` chooses for each Deployment. */
export function application(file: string | undefined) {
  const objects = file
    ? parseAllDocuments(readFileSync(file, 'utf8')).flatMap((each) => each.toJS() ?? [])
    : lookAlike();
  const deployments = objects.filter(({ kind }) => kind === 'Deployment');
  return {
    pods: deployments.reduce((total, { spec }) => total + (spec.replicas ?? 1), 0),
    manifests(imageOf: (index: number) => string) {
      for (const [index, { spec }] of deployments.entries())
        for (const container of spec.template.spec.containers) {
          container.image = imageOf(index);
          // The image alone says when a pod is ready.
          container.readinessProbe = { tcpSocket: { port: 80 } };
        }
      return objects.map((object) => JSON.stringify(object)).join('\n---\n');
    },
  };
}
