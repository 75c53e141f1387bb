import { shrinkDeletesClaims } from '../../manifests/claim-retention.js';
import { error, type Finding, invalidInput } from '../../model/findings.js';
import type { StatefulSet } from '../../model/in-place.js';
import { withValueAt } from '../../model/json.js';
import { firstPartition, lineUpOrdinals, suitsPartition } from '../../planning/in-place/ordinals.js';
import type { TimedRequest } from '../driver.js';
import { inPlaceDriver } from '../in-place/index.js';
import type { InPlaceKind } from '../in-place/state.js';
import { findStatefulSetSlip, partitionAfterWait } from './slip.js';

const STATEFUL_SET: InPlaceKind<StatefulSet> = {
  kind: 'StatefulSet',
  perNode: false,
  immutableFields: ['selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates'],
  checkChange: checkOrdinals,
  objections: (live, wanted, replacesPods) => [
    ...(replacesPods ? ownPartition(wanted) : []),
    ...lostClaims(live, wanted),
  ],
  podTemplate,
  lineUp: ({ set, pods, isNew }, { partition }) => lineUpOrdinals(set, pods, isNew, partition),
  findSlip: findStatefulSetSlip,
  partition: {
    afterWait: partitionAfterWait,
    suits: ({ set, pods, isNew }) => suitsPartition(set, pods, isNew),
    first: ({ set, pods, isNew }) => firstPartition(set, pods, isNew),
  },
};

/** Paces a StatefulSet by its partition, from the highest ordinal down. */
export const statefulSetDriver = inPlaceDriver(STATEFUL_SET);

function checkOrdinals(_: TimedRequest, live: StatefulSet | undefined, changed: StatefulSet): void {
  if (!live || (live.spec.ordinals?.start ?? 0) === (changed.spec.ordinals?.start ?? 0)) return;
  throw invalidInput(
    'manifest: a change of spec.ordinals.start gives pods other names and volumes, at a pace that Rollward cannot set.',
    'Make that change by itself, with kubectl.',
  );
}

function ownPartition({ spec }: StatefulSet): Finding[] {
  const partition = spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  if (partition === 0) return [];
  const message = `spec.updateStrategy.rollingUpdate.partition is ${partition}, which keeps the pods below it as they are, but a rollout replaces every pod.`;
  return [error('Paused', message, 'Set it to 0, and use steps for a canary. With --force it is put back afterwards.')];
}

function lostClaims(live: StatefulSet, wanted: StatefulSet): Finding[] {
  if (!shrinkDeletesClaims(live, wanted)) return [];
  const message =
    'persistentVolumeClaimRetentionPolicy.whenScaled is Delete, so this shrink would delete the claims of the pods that it removes.';
  return [error('VolumeLoss', message, 'Set it to Retain, or pass --force if that data may go.')];
}

/** The controller adds a volume for each claim template, and the pod is not valid without them. */
function podTemplate({ metadata, spec }: StatefulSet): ReturnType<InPlaceKind['podTemplate']> {
  const claimed = (spec.volumeClaimTemplates ?? []).map(({ metadata: { name = '' } = {} }) => ({
    name,
    persistentVolumeClaim: { claimName: `${name}-${metadata.name}-${spec.ordinals?.start ?? 0}` },
  }));
  const others = (spec.template.spec?.volumes ?? []).filter(({ name }) => !claimed.some((own) => own.name === name));
  return {
    template: withValueAt(spec.template, ['spec', 'volumes'], [...claimed, ...others]),
    ownClaims: claimed.map(({ persistentVolumeClaim }) => persistentVolumeClaim.claimName),
  };
}
