import { BlockList, isIP } from 'node:net';
import { invalidInput } from '../../model/findings.js';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];
const NEVER_PROXIED = ['127.0.0.0/8', '::1'];

/** The proxy that kubectl would take. The client library knows only `proxy-url`, to which `NO_PROXY` does not apply. */
export function proxyFor(server: string, proxyUrl?: string, env = process.env): URL | undefined {
  if (proxyUrl) return parseProxy('proxy-url', proxyUrl);
  const url = new URL(server);
  const secure = url.protocol === 'https:';
  const variable = secure ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const setting = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const address = setting(variable);
  const [host, port] = [hostOf(url), url.port || (secure ? '443' : '80')];
  const exceptions = [...NEVER_PROXIED, ...setting('NO_PROXY').toLowerCase().split(',')];
  if (!address || host === 'localhost' || exceptions.some((rule) => covers(rule.trim(), host, port))) return undefined;
  return parseProxy(variable, address.includes('://') ? address : `http://${address}`);
}

/** Without the brackets of an IPv6 address. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function parseProxy(source: string, address: string): URL {
  const url = URL.parse(address);
  if (url?.hostname && SCHEMES.includes(url.protocol)) return url;
  // Not quoted, since it may hold a password.
  throw invalidInput(`${source} is not the URL of a proxy.`, 'Start it with http://, https:// or socks5://.');
}

function covers(rule: string, host: string, port: string): boolean {
  if (rule === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (network) return isWithin(host, network, Number(bits));
  const [, name = rule, onlyPort = port] = /^\[(.+)\]:(\d+)$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule) ?? [];
  if (name === '' || onlyPort !== port) return false;
  if (isIP(host)) return isWithin(host, name);
  // With a dot in front, a domain stands for its subdomains alone.
  const domain = name.replace(/^\*\./, '.');
  return domain.startsWith('.') ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function isWithin(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const [family, width] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || version !== isIP(host) || (bits ?? 0) > width) return false;
  const list = new BlockList();
  list.addSubnet(network, bits ?? width, family);
  return list.check(host, family);
}
