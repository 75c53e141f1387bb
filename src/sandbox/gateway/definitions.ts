// Small definitions of Gateway API's kinds: the fields that have defaults or limits, and anything else unchecked.
import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeApi } from '../../kubernetes/api.js';
import { unless } from '../../kubernetes/api-error.js';

export const GROUP = 'gateway.networking.k8s.io';

const open = (properties?: object, more?: object): object => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
  ...more,
});
const listOf = (items: object, more?: object): object => ({ type: 'array', items, ...more });
const word = (fallback: string): object => ({ type: 'string', default: fallback });

const EXACT = listOf(open({ type: word('Exact') }));
const EVERY_PATH = { type: 'PathPrefix', value: '/' };
const BACKEND = open({
  group: word(''),
  kind: word('Service'),
  weight: { type: 'integer', default: 1, minimum: 0, maximum: 1e6 },
});

function route(matches: object): object {
  const rules = listOf(open({ matches, backendRefs: listOf(BACKEND, { maxItems: 16 }) }), { maxItems: 16 });
  return open({ spec: open({ parentRefs: listOf(open({ group: word(GROUP), kind: word('Gateway') })), rules }) });
}

const path = open({ type: word(EVERY_PATH.type), value: word(EVERY_PATH.value) }, { default: EVERY_PATH });

/** Traefik serves nothing unless all of these exist. */
const KINDS = [
  { kind: 'GatewayClass', plural: 'gatewayclasses', scope: 'Cluster' },
  { kind: 'Gateway', plural: 'gateways' },
  {
    kind: 'HTTPRoute',
    plural: 'httproutes',
    schema: route(listOf(open({ path, headers: EXACT, queryParams: EXACT }), { default: [{ path: EVERY_PATH }] })),
  },
  {
    kind: 'GRPCRoute',
    plural: 'grpcroutes',
    schema: route(listOf(open({ method: open({ type: word('Exact') }), headers: EXACT }))),
  },
  { kind: 'TLSRoute', plural: 'tlsroutes' },
  { kind: 'BackendTLSPolicy', plural: 'backendtlspolicies' },
  { kind: 'ReferenceGrant', plural: 'referencegrants', version: 'v1beta1' },
];

/** Does nothing for a kind that the cluster has. */
export async function serveGatewayKinds(api: KubeApi): Promise<void> {
  const serving = KINDS.map(async ({ kind, plural, scope = 'Namespaced', version = 'v1', schema = open() }) => {
    const versions = [
      { name: version, served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema: schema } },
    ];
    const body = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: `${plural}.${GROUP}`, annotations: { 'api-approved.kubernetes.io': 'unapproved' } },
      spec: { group: GROUP, scope, names: { kind, plural }, versions },
    };
    await unless(
      [409],
      api.call({ method: 'POST', path: '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', body }),
    );
    while (
      !(await unless(
        [404],
        api.call({ method: 'GET', path: `/apis/${GROUP}/${version}/${plural}`, query: { limit: '1' } }),
      ))
    )
      await sleep(100);
  });
  await Promise.all(serving);
}
