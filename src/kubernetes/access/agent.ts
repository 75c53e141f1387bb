import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import type { Cluster } from '@kubernetes/client-node';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import { hostOf } from './proxy.js';

/** Longer than any request may stay quiet. It frees a tunnel that a proxy never opens. */
const SILENT_TUNNEL_MS = 120_000;

/** Connections to the server, direct or through a proxy. The client library's agents keep none alive. */
export function agentFor(server: string, proxy: URL | undefined): http.Agent {
  const url = new URL(server);
  const secure = url.protocol === 'https:';
  if (!proxy) return new (secure ? https : http).Agent({ keepAlive: true });
  const options = { keepAlive: true, timeout: SILENT_TUNNEL_MS };
  // With `socks5h` the proxy resolves the server's name, as it does for kubectl.
  if (proxy.protocol.startsWith('socks'))
    return new SocksProxyAgent(proxy.href.replace(/^socks5:/, 'socks5h:'), options);
  // hpagent needs an IPv6 address in brackets for the server, and without them for the proxy.
  const tunnel = { ...options, proxy, host: url.hostname, proxyRequestOptions: { hostname: hostOf(proxy) } as object };
  return secure ? new HttpsProxyAgent(tunnel) : new HttpProxyAgent(tunnel);
}

/** How the server's certificate is judged. */
export function verificationFor({ server, tlsServerName, skipTLSVerify }: Cluster): https.RequestOptions {
  const name = tlsServerName || hostOf(new URL(server));
  return {
    rejectUnauthorized: !skipTLSVerify,
    // kubectl trusts whatever certificate it is given, and not only a root.
    ...{ allowPartialTrustChain: true },
    // TLS does not allow an address as the server's name.
    servername: isIP(name) ? '' : name,
    checkServerIdentity: (_host, certificate) => checkServerIdentity(name, certificate),
  };
}
