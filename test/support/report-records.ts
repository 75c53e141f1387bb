import type { AuditRecord } from '../../src/model/audit.js';
import { error, warning } from '../../src/model/findings.js';

export const START = Date.parse('2026-03-06T14:05:00Z');
const at = (seconds: number) => new Date(START + seconds * 1000).toISOString();

export function sample(
  seconds: number,
  [oldReady, oldSpec]: number[],
  [newReady, newSpec]: number[],
  image = 'web:v2',
) {
  return {
    at: at(seconds),
    old: { ready: oldReady!, replicas: oldSpec!, images: ['web:v1'] },
    new: { ready: newReady!, replicas: newSpec!, images: [image] },
  };
}

/** A rollback that fills every part of the page. Each text from outside passes through `text`. */
export function fullRecord(text = (words: string) => words): AuditRecord {
  const sender = { actor: text('on-call'), identity: text('41@laptop'), reason: text('Latency is up') };
  const counts = { old: { replicas: 3, ready: 3 }, new: { replicas: 2, ready: 1 } };
  return {
    schemaVersion: 1,
    type: 'rollout',
    id: text('web-v2'),
    runId: text('run-2'),
    firstRunId: text('run-1'),
    parentId: text('pipeline'),
    outcome: 'rolled-back',
    cluster: text('default'),
    namespace: text('shop'),
    target: text('deployment/web'),
    targets: [text('rc/web-1'), text('rc/web-2')],
    message: text('It is back at web:v1.'),
    findings: [
      warning('NoPreStop', text('No preStop hook.'), text('Add one.')),
      error('CrashLoop', text('The container keeps exiting.'), text('Read its log.'), [text('exit code 1')]),
    ],
    actor: text('release-ci'),
    identity: text('7@runner'),
    reason: text('Weekly release'),
    labels: { [text('ticket')]: text('OPS-1') },
    startedAt: at(0),
    endedAt: at(40),
    change: {
      images: [{ container: text('app'), from: text('web:v1'), to: text('web:v2') }],
      fields: [text('spec.template.spec.containers[app].env[MODE]')],
    },
    scheduler: {
      from: text('1.22'),
      to: text('1.23'),
      profiles: [
        { name: text('batch'), before: { TaintToleration: 1, [text('Gone')]: 1 }, after: { TaintToleration: 3 } },
      ],
      flags: { removed: [text('--port=0')], added: [text('--config=/etc/file')] },
      configMap: text('scheduler-2'),
      fullStop: true,
    },
    approvals: [{ step: text('canary'), at: at(9), ...sender }],
    measurements: [
      { check: text('errors'), at: at(6), verdict: 'inconclusive', value: null, message: text('It gave no data.') },
      { check: text('errors'), at: at(8), verdict: 'passed', value: 0, message: text('The query gave 0.') },
    ],
    events: [
      { at: at(0), type: 'started', message: text('Started.') },
      { at: at(5), type: 'step', message: text('Scaled web-2 to 2.'), counts },
      { at: at(10), type: 'signal', message: text('Pause requested.'), ...sender },
      { at: at(11), type: 'signal', message: text('Resume requested.') },
      { at: at(20), type: 'worker-took-over', message: text('Another worker took over.'), identity: text('9@worker') },
      { at: at(29), type: 'problem', message: text('A pod crashed.') },
      { at: at(30), type: 'rollback', message: text('Rolling back.') },
      { at: at(40), type: 'ended', message: text('Ended.') },
    ],
    bounds: [
      { at: at(0), minAvailable: 4, maxTotal: 5 },
      { at: at(20), minAvailable: 3, maxTotal: 6 },
    ],
    samples: [
      sample(0, [4, 4], [0, 1]),
      sample(5, [3, 3], [1, 2]),
      sample(25, [3, 3], [0, 2]),
      sample(35, [4, 4], [0, 0], text('web:v2')),
    ],
  };
}

/** 1,000 pods, half of which move before a weekend and half after it. */
export function weekendRecord(): AuditRecord {
  const seconds = (step: number) => step * 6 + (step > 10 ? 220_000 : 0);
  return {
    ...fullRecord(),
    endedAt: at(seconds(21)),
    events: [
      { at: at(seconds(10)), type: 'signal', message: 'Pause requested.' },
      { at: at(seconds(11)), type: 'signal', message: 'Resume requested.' },
    ],
    bounds: [{ at: at(0), minAvailable: 1000, maxTotal: 1050 }],
    samples: Array.from({ length: 21 }, (_, step) =>
      sample(seconds(step), [1000 - step * 50, 1000 - step * 50], [step * 50, Math.min(1000, step * 50 + 50)]),
    ),
  };
}
