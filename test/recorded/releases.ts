// Scenarios that together write each format of a release, and take each of its paths.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { ROLLWARD } from '../../src/sandbox/command.js';
import { installHelm } from '../support/helm-program.js';
import { chain, configMap } from '../support/pipelines.js';
import { run } from '../support/programs.js';
import { annotated, app, job, object, service } from '../support/objects.js';
import { MISNAMED, V1, V2, V3 } from '../support/workloads.js';
import type { Scenarios } from './scene.js';

const READS = { envFrom: [{ configMapRef: { name: 'settings' } }] };
const QUICK = { name: 'shop', verifyFor: 0 };
const GATE = { workloads: { 'deployment/web': { steps: [{ approval: 'qa' }] } } };
const hook = (name: string, events: string) => annotated(job(name), { 'helm.sh/hook': events });

function shop(mode: string, image: string, ...more: object[]) {
  const web = app('web', { image, container: READS });
  web.spec.template.metadata.labels.version = mode;
  return [
    configMap('settings', { mode }),
    configMap('flags', { mode }),
    service('web', { version: mode }),
    web,
    ...more,
  ];
}

export const releases: Scenarios = {
  async release(scene) {
    const release = (manifests: object[], more = {}) => ({ ...QUICK, manifests, ...more });
    await scene.run(
      'succeeded',
      release(shop('one', V1, configMap('old', {}), job('seed'), hook('down', 'pre-rollback,post-rollback'))),
      'release',
    );
    await scene.run('refused', release([configMap('a', { 'no spaces': '' })]), 'release');
    await scene.run('rolled-back', release(shop('bad', MISNAMED)), 'release');

    const gated = await scene.start(release(shop('two', V2, hook('migrate', 'pre-upgrade')), GATE), 'release');
    await (await gated.child('deployment-web')).waitsFor('approval');
    await gated.continueAsNew();
    await scene.keep('at a gate');
    await gated.signal('approve');
    await gated.ends('succeeded');
    await scene.run('unchanged', release(shop('two', V2)), 'release');

    const held = await scene.start(release(shop('three', MISNAMED), { onFailure: 'hold' }), 'release');
    await held.holds();
    await scene.run('succeeded', { ...QUICK, toRevision: 1 }, 'release');
    await held.ends('superseded');
  },

  async 'release-stage'(scene) {
    const waitFor = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'settings' }];
    const stages = chain(
      { name: 'shop', release: { ...QUICK, manifests: shop('one', V1) } },
      { name: 'config', apply: { manifests: [configMap('other', { mode: 'new' })], waitFor } },
      { name: 'end', approval: 'go', apply: { manifests: [configMap('end', {})] } },
    );
    const take = await scene.start({ name: scene.namespace, stages }, 'pipeline');
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('abort');
    await take.ends('aborted');
  },

  async 'release-chart'(scene) {
    const { sandbox, env, file } = scene.studio;
    const chart = join(sandbox.folder, 'chart');
    mkdirSync(join(chart, 'templates'), { recursive: true });
    writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
    const PATH = [dirname(await installHelm(4)), process.env.PATH].join(delimiter);
    const deploy = async (image: string, ...flags: string[]) => {
      const objects = shop('one', image, object('Secret', 'login', { stringData: { password: 'made-up' } }));
      writeFileSync(join(chart, 'templates', 'all.yaml'), objects.map((each) => JSON.stringify(each)).join('\n---\n'));
      const args = [
        'deploy',
        'shop',
        '-n',
        scene.namespace,
        '--chart',
        chart,
        '--verify-for=0',
        '--actor=ci',
        '--detach',
        '-o',
        'json',
      ];
      const { code, stderr, json } = await run(process.execPath, [ROLLWARD, ...args, ...flags], { ...env, PATH });
      assert.equal(code, 0, stderr);
      return scene.follow(json.id, json.runId);
    };
    await (await deploy(V1, '--id=chart-1')).ends('succeeded');
    const gated = await deploy(V3, '--id=chart-2', '--spec', file('spec.json', JSON.stringify(GATE)));
    await (await gated.child('deployment-web')).waitsFor('approval');
    await scene.keep('at a gate');
    await gated.signal('abort');
    await gated.ends('aborted');
  },

  async 'daemon-set-surge'(scene) {
    const target = await scene.workload({ replicas: 3 }, 'DaemonSet');
    const take = await scene.start({ target, image: V2, maxSurge: 1, steps: [{ replicas: 1 }, { approval: 'qa' }] });
    await take.waitsFor('approval');
    await scene.keep('at a gate');
    await take.signal('abort');
    await take.ends('aborted');
  },
};
