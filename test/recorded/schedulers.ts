import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { chain, configMap } from '../support/pipelines.js';
import type { Scenarios } from './scene.js';
import { runIn } from './tour.js';

const IMAGE = 'registry.k8s.io/kube-scheduler:v1.23.6';

export const schedulers: Scenarios = {
  async 'scheduler-refused'(scene) {
    await scene.run('refused', { image: IMAGE }, 'schedulerUpgrade');
    await scene.run('refused', { selector: 'app=missing', image: IMAGE }, 'schedulerUpgrade');
  },

  /** With a scheduler of its own: the example's, in this namespace and under its name. */
  async scheduler(scene) {
    const { studio, namespace } = scene;
    const text = readFileSync('examples/scheduler.yaml', 'utf8').replaceAll('my-scheduler', 'other-scheduler');
    const objects = parseAllDocuments(text.replaceAll('kube-system', namespace)).map((document) => document.toJS());
    // This Role exists only there.
    objects.find(({ metadata }) => metadata.name.endsWith('authentication')).metadata.namespace = 'kube-system';
    objects.find(({ kind }) => kind === 'Deployment').spec.replicas = 1;
    const kubectl = (...args: string[]) => runIn(studio, studio.sandbox.kubectl, args);
    await kubectl(
      'apply',
      '-f',
      studio.file('scheduler.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects })),
    );
    const target = 'deployment/other-scheduler';
    await kubectl('rollout', 'status', target, '-n', namespace);

    const raised = { selector: 'app=other-scheduler', expect: { TaintToleration: 3 } };
    await scene.run('failed', { ...raised, progressDeadline: '1s' }, 'schedulerUpgrade');
    const watch = () => scene.start({ ...raised, progressDeadline: '1h' }, 'schedulerUpgrade');
    const [watcher, leaver] = [await watch(), await watch()];
    for (const take of [watcher, leaver]) await take.waitsFor('check');
    await watcher.pause();
    await watcher.signal('resume');
    await leaver.signal('abort');
    await leaver.ends('aborted');

    const end = { name: 'end', approval: 'go', apply: { manifests: [configMap('end', {})] } };
    const stages = chain({ name: 'scheduler', schedulerUpgrade: { selector: raised.selector, image: IMAGE } }, end);
    const pipeline = await scene.start({ name: 'scheduler', stages }, 'pipeline');
    await pipeline.waitsFor('approval');
    await watcher.ends('succeeded');
    await scene.keep('upgraded');
    await pipeline.signal('abort');
    await pipeline.ends('aborted');
    await kubectl('delete', target, '-n', namespace);
  },
};
