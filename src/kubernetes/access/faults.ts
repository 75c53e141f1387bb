import type { Cluster, Exec, User } from './kubeconfig-file.js';

const EXEC_VERSIONS = ['client.authentication.k8s.io/v1', 'client.authentication.k8s.io/v1beta1'];
const INTERACTIVE_MODES = ['Never', 'IfAvailable', 'Always'];

export type Fault = [message: string, remedy: string];

export function faultOfCluster(cluster: Cluster): Fault | undefined {
  const { server = '', 'certificate-authority': caFile, 'certificate-authority-data': caData } = cluster;
  const url = URL.parse(server);
  if (!url || !['http:', 'https:'].includes(url.protocol))
    return ['its server is missing, or is not a URL', 'Give one such as https://host:6443.'];
  if (url.username || url.password) return ['its server has credentials in its URL', 'Move them to the user.'];
  if (caFile && caData) return both('certificate-authority', 'certificate-authority-data');
  if ((caFile ?? caData) && cluster['insecure-skip-tls-verify'] && url.protocol === 'https:')
    return both('a certificate authority', 'insecure-skip-tls-verify');
  return undefined;
}

export function faultOfUser(user: User): Fault | undefined {
  const { exec, 'auth-provider': provider } = user;
  for (const field of ['client-certificate', 'client-key'] as const)
    if (user[field] && user[`${field}-data`]) return both(field, `${field}-data`);
  if (
    (user['client-certificate'] ?? user['client-certificate-data']) &&
    !(user['client-key'] ?? user['client-key-data'])
  )
    return ['it has a client certificate and no key', 'Add client-key or client-key-data.'];
  if ((user.token ?? user.tokenFile) && (user.username ?? user.password))
    return both('a token', 'a username or password');
  if (!user.as && (user['as-uid'] || user['as-groups']?.length || Object.keys(user['as-user-extra'] ?? {}).length))
    return ['it has as-uid, as-groups or as-user-extra, but no "as"', 'Name the user to impersonate.'];
  if (exec && provider) return both('exec', 'auth-provider');
  if (provider && (provider.name !== 'oidc' || !provider.config?.['id-token'])) {
    return [
      `auth-provider "${provider.name ?? ''}" is not supported, except oidc with an id-token`,
      "Use the provider's exec plugin, such as kubelogin or gke-gcloud-auth-plugin.",
    ];
  }
  return exec && faultOfExec(exec);
}

function faultOfExec({ command, apiVersion = '', interactiveMode = 'IfAvailable' }: Exec): Fault | undefined {
  if (!command) return ['exec.command is missing', 'Name the plugin.'];
  if (!EXEC_VERSIONS.includes(apiVersion))
    return [`exec.apiVersion "${apiVersion}" is not supported`, `Give ${EXEC_VERSIONS.join(' or ')}.`];
  if (!INTERACTIVE_MODES.includes(interactiveMode))
    return [`exec.interactiveMode "${interactiveMode}" is not valid`, `Give one of ${INTERACTIVE_MODES.join(', ')}.`];
  return undefined;
}

function both(one: string, other: string): Fault {
  return [`it has both ${one} and ${other}`, 'Remove one.'];
}
