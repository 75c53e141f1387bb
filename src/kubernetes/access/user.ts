import { dirname, resolve, sep } from 'node:path';
import type { Cluster, User } from '@kubernetes/client-node';
import { z } from 'zod';
import { clusterInfo, EXEC_VERSIONS, execSchema, runPlugin } from './exec-plugin.js';
import type { Issued } from './issued.js';
import type { Entry } from './kubeconfig-file.js';

/** Who Rollward is to the API server. */
export interface Identity {
  /** The credentials that the client library applies. */
  user?: User;
  /** Gets credentials that expire. `ca` is the cluster's certificate authority. */
  issue?: (ca: Buffer | undefined) => Promise<Issued>;
  impersonation?: Record<string, string[]>;
}

const text = z.string().nullish();
const userSchema = z.object({
  token: text,
  tokenFile: text,
  as: text,
  'as-uid': text,
  'as-groups': z.array(z.string()).nullish(),
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: execSchema.nullish(),
  'auth-provider': z.object({ name: text, config: z.record(z.string(), text).nullish() }).nullish(),
});

export function identityOf(entry: Entry, cluster: Cluster, clusterEntry: Entry): Identity {
  const fields = entry.read(userSchema);
  const { token, tokenFile, exec, 'auth-provider': provider } = fields;
  const { username, password, certFile, certData, keyFile, keyData } = entry.config.getUser(entry.name) ?? {};
  const [hasToken, hasCertificate] = [Boolean(token || tokenFile), Boolean(certFile || certData)];
  const impersonation = impersonationOf(fields);
  const oidc = provider?.name === 'oidc' ? provider.config : undefined;

  if (hasCertificate && !keyFile && !keyData)
    throw entry.fault('it has a client certificate and no key', 'Add client-key or client-key-data.');
  if ((certFile && certData) || (keyFile && keyData))
    throw entry.fault('it has a client certificate or key both as a file and as data', 'Remove one.');
  if (hasToken && (username || password))
    throw entry.fault('it has both a token and a username or password', 'Remove one.');
  if (!fields.as && Object.keys(impersonation).length > 0)
    throw entry.fault('it has as-uid, as-groups or as-user-extra, but no "as"', 'Name the user to impersonate.');
  if (provider && !oidc?.['id-token']) {
    const message = `auth-provider "${provider.name ?? ''}" is not supported, except oidc with an id-token`;
    throw entry.fault(message, "Use the provider's exec plugin, such as kubelogin or gke-gcloud-auth-plugin.");
  }
  if (exec && !EXEC_VERSIONS.includes(exec.apiVersion))
    throw entry.fault(`exec.apiVersion "${exec.apiVersion}" is not supported`, `Give ${EXEC_VERSIONS.join(' or ')}.`);

  const beside = (path: string): string => resolve(dirname(entry.file), path);
  // The library drops a user's `tokenFile`, but reads one that is given as an auth-provider.
  const bearer = tokenFile ? { authProvider: { config: { tokenFile: beside(tokenFile) } } } : { token: token ?? '' };
  const certificate = { certFile, certData, keyFile, keyData };
  const user = { name: entry.name, username, password: password ?? '', ...certificate, ...bearer };
  let issue: Identity['issue'];
  if (oidc && !hasToken) {
    issue = async () => (await import('./oidc.js')).idToken(oidc, entry.file);
  } else if (exec && !hasToken && !hasCertificate && !username) {
    // As in kubectl, any other credential comes before a plugin, and a bare name is looked for on PATH.
    const command = exec.command.includes(sep) ? beside(exec.command) : exec.command;
    issue = (ca) =>
      runPlugin({ ...exec, command }, exec.provideClusterInfo ? clusterInfo(cluster, clusterEntry, ca) : undefined);
  }
  return { user, issue, impersonation };
}

export function tokenFileOf({ authProvider }: User): string | undefined {
  return (authProvider as { config: { tokenFile: string } } | undefined)?.config.tokenFile;
}

/** The library sends only `as`. */
function impersonationOf(user: z.output<typeof userSchema>): Record<string, string[]> {
  const extra = Object.entries(user['as-user-extra'] ?? {}).map(
    ([key, values]) => [`extra-${encodeURIComponent(key)}`, values] as const,
  );
  const fields = [...Object.entries({ user: user.as, uid: user['as-uid'], group: user['as-groups'] }), ...extra];
  // Node sends a header as Latin-1, and the server reads it as UTF-8.
  const asBytes = (value: string): string => Buffer.from(value).toString('latin1');
  return Object.fromEntries(
    fields.flatMap(([name, values]) => (values?.length ? [[`impersonate-${name}`, [values].flat().map(asBytes)]] : [])),
  );
}
