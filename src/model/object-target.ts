import { invalidInput } from './findings.js';
import { formatTarget } from './target.js';

/** Kubernetes' own kinds, with kubectl's short names. Any other kind has to be written out, in the singular. */
const SHORT_NAMES: Readonly<Record<string, string | null>> = {
  clusterrole: null,
  clusterrolebinding: null,
  configmap: 'cm',
  cronjob: 'cj',
  customresourcedefinition: 'crd',
  horizontalpodautoscaler: 'hpa',
  ingress: 'ing',
  job: null,
  limitrange: 'limits',
  namespace: 'ns',
  networkpolicy: 'netpol',
  persistentvolume: 'pv',
  persistentvolumeclaim: 'pvc',
  pod: 'po',
  poddisruptionbudget: 'pdb',
  priorityclass: 'pc',
  resourcequota: 'quota',
  role: null,
  rolebinding: null,
  secret: null,
  service: 'svc',
  serviceaccount: 'sa',
  storageclass: 'sc',
};

const pluralOf = (kind: string): string => `${kind.replace(/s$/, 'se').replace(/y$/, 'ie')}s`;

/** Spells `cm/settings` or `Certificate.cert-manager.io/web` as an object's label, which has no group. */
export function parseObjectLabel(text: string, field: string): string {
  const [, given, name] = /^([a-z][a-z\d-]*)(?:\.[a-z\d.-]+)?\/([^\s/]{1,253})$/i.exec(text) ?? [];
  if (!given || !name)
    throw invalidInput(
      `${field}: "${text}" is not of the form kind/name.`,
      'Write it as in deployment/web, release/shop or configmap/settings.',
    );
  const word = given.toLowerCase();
  const known = Object.keys(SHORT_NAMES).find((kind) => [pluralOf(kind), SHORT_NAMES[kind]].includes(word));
  return formatTarget({ kind: known ?? word, name });
}
