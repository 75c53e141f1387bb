import { isMap, parseDocument } from 'yaml';
import { HOST } from './access.js';

/** How what a scheduler pod asks for maps onto this machine. */
export interface Relocation {
  minor: number;
  path(inContainer: string): string;
  /** An empty path stands for the pod's service account. */
  kubeconfig(inContainer: string): string;
  /** Port 0, which means none, stays 0. */
  port(inContainer: number): Promise<number>;
}

const SECURE_PORT = '10259';
const PLAIN_PORT = '10251';
const LAST_WITH_PLAIN_PORT = 22;
const KUBECONFIG_FLAGS = ['kubeconfig', 'authentication-kubeconfig', 'authorization-kubeconfig'];
const PATH_FLAG = /^--(config|write-config-to|[\w-]+[-_](file|dir))$/;

/** The last value wins, as in the binary. */
export function lastValue(args: string[], flag: string): string | undefined {
  return args
    .flatMap((word, index) => {
      if (word === `--${flag}`) return args[index + 1] ?? [];
      return word.startsWith(`--${flag}=`) ? word.slice(flag.length + 3) : [];
    })
    .at(-1);
}

/** Overrides come last and nothing is removed, so that the binary still refuses a flag that it does not know. */
export async function rewriteFlags(args: string[], to: Relocation): Promise<string[]> {
  const moved = args.map((word, index) => {
    if (PATH_FLAG.test(args[index - 1] ?? '') && !word.startsWith('-')) return to.path(word);
    const [, flag = '', value = ''] = /^([^=]+)=(.+)$/.exec(word) ?? [];
    return PATH_FLAG.test(flag) ? `${flag}=${to.path(value)}` : word;
  });
  const port = async (flag: string, usual: string): Promise<string> =>
    `--${flag}=${await movedPort(lastValue(args, flag) ?? usual, to)}`;
  return [
    ...moved,
    ...KUBECONFIG_FLAGS.map((flag) => `--${flag}=${to.kubeconfig(lastValue(args, flag) ?? '')}`),
    '--master=',
    // The sandbox has no client certificates, and looking for their authority fills the log with errors.
    '--authentication-skip-lookup',
    `--bind-address=${HOST}`,
    await port('secure-port', SECURE_PORT),
    ...(to.minor <= LAST_WITH_PLAIN_PORT ? [`--address=${HOST}`, await port('port', PLAIN_PORT)] : []),
  ];
}

/** Changes only values that are valid, so that the binary still refuses a file that it would have refused. */
export async function rewriteConfig(text: string, to: Relocation): Promise<string> {
  // With this schema every scalar is text, and is written back as it was.
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false });
  if (document.errors.length > 0 || !isMap(document.contents)) return text;
  const change = async (path: string[], changed: (value: string) => string | Promise<string>): Promise<void> => {
    const parent = path.slice(0, -1);
    if (parent.length > 0 && isNull(document.getIn(parent))) document.setIn(parent, document.createNode({}));
    if (!isMap(document.getIn(parent))) return;
    const value = isNull(document.getIn(path)) ? '' : document.getIn(path);
    if (typeof value === 'string') document.setIn(path, document.createNode(await changed(value)));
  };
  await change(['clientConnection', 'kubeconfig'], (path) => to.kubeconfig(path));
  const policyFile = ['algorithmSource', 'policy', 'file', 'path'];
  if (document.hasIn(policyFile)) await change(policyFile, (path) => to.path(path));
  if (to.minor <= LAST_WITH_PLAIN_PORT) {
    for (const key of ['healthzBindAddress', 'metricsBindAddress']) await change([key], (at) => movedAddress(at, to));
  }
  // What is added is quoted, so that a JSON file stays one.
  return document.toString({ defaultStringType: 'QUOTE_DOUBLE', defaultKeyType: null, lineWidth: 0 });
}

function isNull(value: unknown): boolean {
  return value === undefined || value === null || value === '' || value === 'null' || value === '~';
}

async function movedPort(port: string, to: Relocation): Promise<string> {
  return /^\d+$/.test(port) && Number(port) <= 65535 ? String(await to.port(Number(port))) : port;
}

/** The binary fills in a missing host or port, and takes 0.0.0.0:10251 for an address that it cannot read. */
async function movedAddress(address: string, to: Relocation): Promise<string> {
  const [, host = '', port = PLAIN_PORT] = /^(\[.*\]|[^:]*):([^:]+)$/.exec(address) ?? [];
  return /^([\d.]*|\[.*\])$/.test(host) ? `${HOST}:${await movedPort(port, to)}` : address;
}
