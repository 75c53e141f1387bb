import { dump } from 'js-yaml';

export const HOST = '127.0.0.1';

/** How the parts of the sandbox reach the API server, and know it. */
export interface Access {
  server: string;
  /** The files of the API server's self-signed certificate, which every other TLS endpoint borrows. */
  certificate: string;
  key: string;
  /** For the user `system:kube-scheduler`, as which a static pod acts. */
  schedulerToken: string;
}

export function kubeconfigFor({ server, certificate }: Access, user: string, token: string): string {
  return dump({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'sandbox',
    clusters: [{ name: 'sandbox', cluster: { server, 'certificate-authority': certificate } }],
    users: [{ name: user, user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user } }],
  });
}
