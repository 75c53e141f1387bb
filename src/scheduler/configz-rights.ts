import type { V1SubjectRulesReviewStatus } from '@kubernetes/client-node';
import { invalidInput } from '../model/findings.js';
import { DNS_LABEL } from '../model/target.js';

export interface Account {
  namespace: string;
  name: string;
}

type Rules = Pick<V1SubjectRulesReviewStatus, 'resourceRules' | 'nonResourceRules'>;

/** The one that deploy/components/configz/account.yaml makes. */
export const CONFIGZ_ACCOUNT: Account = { namespace: 'kube-system', name: 'rollward-configz' };

/** What Kubernetes lets every service account do: ask about itself, and read what is public. */
const OWN_REVIEW = /^create selfsubject(access|rules)?reviews\.auth(entic|oriz)ation\.k8s\.io$/;
const TRUST_BUNDLES = /^(get|list|watch) clustertrustbundles\.certificates\.k8s\.io$/;
const PUBLIC_PATH =
  /^get \/((apis?|openapi)(\/\*)?|healthz|livez|readyz|version\/?|\.well-known\/openid-configuration\/?|openid\/v1\/jwks\/?)$/;
const CONFIGZ = 'get /configz';

export function parseAccount(text: string): Account {
  const [namespace = '', name = '', ...rest] = text.split('/');
  if (rest.length === 0 && [namespace, ...name.split('.')].every((part) => DNS_LABEL.test(part)))
    return { namespace, name };
  throw invalidInput(
    `--configz-account: "${text}" is not of the form namespace/name.`,
    `Write it as in ${CONFIGZ_ACCOUNT.namespace}/${CONFIGZ_ACCOUNT.name}.`,
  );
}

export function allowsConfigz(rules: Rules): boolean {
  return rightsOf(rules).includes(CONFIGZ);
}

export function otherRights(rules: Rules): string[] {
  const isCommon = (right: string): boolean => [OWN_REVIEW, TRUST_BUNDLES, PUBLIC_PATH].some((one) => one.test(right));
  return [...new Set(rightsOf(rules))].filter((right) => right !== CONFIGZ && !isCommon(right));
}

/** Each as in `list deployments.apps` or `get /metrics`. */
function rightsOf({ resourceRules, nonResourceRules }: Rules): string[] {
  const each = (verbs: string[], things: string[]): string[] =>
    verbs.flatMap((verb) => things.map((thing) => `${verb} ${thing}`));
  return [
    ...resourceRules.flatMap(({ verbs, apiGroups = [''], resources = [] }) =>
      each(
        verbs,
        apiGroups.flatMap((group) => resources.map((resource) => (group ? `${resource}.${group}` : resource))),
      ),
    ),
    ...nonResourceRules.flatMap(({ verbs, nonResourceURLs = [] }) => each(verbs, nonResourceURLs)),
  ];
}
