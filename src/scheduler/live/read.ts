import type { KubeApi } from '../../kubernetes/api.js';
import { reachCluster } from '../../kubernetes/cluster-check.js';
import { readLog } from '../../kubernetes/pod-log.js';
import { liveSource, type Owner } from '../../kubernetes/source.js';
import { type Finding, invalidInput, warning } from '../../model/findings.js';
import type { JsonObject } from '../../model/json.js';
import type { Container, ContainerStatus, Pod } from '../../model/kubernetes.js';
import type { ProfileWeights } from '../../model/scheduler.js';
import { formatTarget, isBare, type Target, WORKLOAD_KINDS } from '../../model/target.js';
import { messageOf } from '../../model/wording.js';
import { isActive, isReady } from '../../planning/scaling/readiness.js';
import { type Account, CONFIGZ_ACCOUNT } from '../configz-rights.js';
import { flagValue, inspectSetup, minorOfImage, weightsOfDump } from '../index.js';
import { commandLine, type PodSpec, schedulerContainer } from '../pod-setup.js';
import { dumpOfConfigz, parseDump, parseLog } from '../running.js';
import { getConfigz } from './configz.js';
import { configzToken } from './configz-account.js';
import { readSetup } from './setup.js';

export interface Reading {
  pod: string;
  image: string;
  ready: boolean;
  source: 'log' | 'configz' | 'inferred' | 'none';
  /** Whether the running process itself said so. */
  verified: boolean;
  version: string | null;
  profiles: ProfileWeights[];
  findings: Finding[];
  /** The effective configuration as a file, when the log gave it. Never print it: it may hold extenders' keys. */
  dump?: string;
}

export interface ReadOptions {
  /** For an image whose tag does not tell. */
  version?: string;
  account?: Account;
}

type Found = Pick<Reading, 'profiles'> & Partial<Pick<Reading, 'findings' | 'dump'>>;

/** The configuration comes within the first few dozen kilobytes, or not at all. */
const LOG_BYTES = 1024 * 1024;
const SECURE_PORT = '10259';
const HOW_TO_VERIFY =
  'Start it with -v=2 or higher, so that it logs its configuration. Or let Rollward read its /configz: kubectl apply -f deploy/components/configz/account.yaml';

/** By name, and without those that are terminating or have ended. */
export async function findSchedulerPods(
  api: KubeApi,
  { namespace, selector, target }: { namespace: string; selector?: string; target?: Target },
): Promise<Pod[]> {
  const pods = target
    ? await podsOf(api, namespace, target)
    : (await api.list<Pod>({ kind: 'Pod', namespace, labelSelector: selector })).items;
  return pods.filter(isActive).sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
}

async function podsOf(api: KubeApi, namespace: string, target: Target): Promise<Pod[]> {
  const source = liveSource(api, namespace);
  const workload = await source.get<Owner>(target.kind, target.name);
  if (!workload)
    throw invalidInput(`There is no ${formatTarget(target)} in namespace ${namespace}.`, 'Check the name, and -n.');
  const { controllerKind } = WORKLOAD_KINDS[target.kind];
  const controllers =
    controllerKind && !isBare(target) ? await source.ownedBy<Owner>(controllerKind, workload) : [workload];
  return (await Promise.all(controllers.map((controller) => source.ownedBy<Pod>('Pod', controller)))).flat();
}

/** Takes the best source that answers. A replica that cannot be read gives a finding, and not an error. */
export async function readScheduler(api: KubeApi, pod: Pod, options: ReadOptions = {}): Promise<Reading> {
  const replica = new Replica(api, pod, options);
  const obstacles: string[] = [];
  const sources = [
    ['log', 'Its log', () => replica.fromLog()],
    ['configz', 'Its /configz', () => replica.fromConfigz()],
    ['inferred', 'Its image and file', () => replica.fromSetup()],
  ] as const;
  const reading = (source: Reading['source'], found: Found): Reading => {
    const verified = source === 'log' || source === 'configz';
    const findings = [...(verified ? [] : [unverified(pod, source, obstacles)]), ...(found.findings ?? [])];
    const { image, version = null } = replica;
    return { pod: pod.metadata.name, image, ready: isReady(pod), source, verified, version, ...found, findings };
  };
  for (const [source, label, read] of sources) {
    try {
      return reading(source, await read());
    } catch (thrown) {
      api.signal?.throwIfAborted();
      obstacles.push(`${label}: ${messageOf(thrown)}`);
    }
  }
  return reading('none', { profiles: [] });
}

function unverified({ metadata: { name } }: Pod, source: Reading['source'], obstacles: string[]): Finding {
  const message =
    source === 'inferred'
      ? `The weights of pod ${name} are inferred from its image and file, and are not verified.`
      : `The weights of pod ${name} can be neither read nor inferred.`;
  return warning('Unverified', message, HOW_TO_VERIFY, obstacles);
}

/** The ways to read one pod. Each throws the reason why it cannot. */
class Replica {
  readonly #api: KubeApi;
  readonly #pod: Pod;
  readonly #spec: PodSpec;
  readonly #options: ReadOptions;
  #loggedVersion: string | undefined;

  constructor(api: KubeApi, pod: Pod, options: ReadOptions) {
    this.#api = api;
    this.#pod = pod;
    this.#spec = pod.spec ?? { containers: [] };
    this.#options = options;
  }

  get image(): string {
    try {
      return this.#container.image ?? '';
    } catch {
      return '';
    }
  }

  get version(): string | undefined {
    return this.#loggedVersion ?? minorOfImage(this.image) ?? this.#options.version;
  }

  async fromLog(): Promise<Found> {
    const query = { container: this.#container.name, limitBytes: LOG_BYTES };
    const { dump, version } = parseLog(await this.#fromProcess(() => readLog(this.#api, this.#pod, query)));
    this.#loggedVersion = version;
    if (dump === undefined) throw new Error('the configuration is not in it. Its level is below 2, or it was rotated');
    return { profiles: await this.#weightsOf(parseDump(dump)), dump };
  }

  async fromConfigz(): Promise<Found> {
    const port = Number(flagValue(commandLine(this.#container).flags, 'secure-port') ?? SECURE_PORT);
    if (!port) throw new Error('it has no secure port');
    const { account = CONFIGZ_ACCOUNT } = this.#options;
    const body = await this.#fromProcess(async () => {
      const token = await configzToken(this.#api, account, this.#namespace);
      return getConfigz(this.#api, this.#pod, port, token);
    });
    return { profiles: await this.#weightsOf(dumpOfConfigz(body)) };
  }

  async fromSetup(): Promise<Found> {
    const { setup, unreadable } = await readSetup(this.#api, this.#namespace, this.#spec);
    if (unreadable) throw new Error(`${unreadable}, which the API server cannot show`);
    if (!this.version) throw new Error('the tag does not say which version it is');
    const { profiles, findings } = inspectSetup(setup, this.version);
    return { profiles, findings };
  }

  get #container(): Container {
    return schedulerContainer(this.#spec);
  }

  get #namespace(): string {
    return this.#pod.metadata.namespace ?? '';
  }

  /** The weights are all in the dump. The version only tells which plugins can score, so the cluster's is near enough. */
  async #weightsOf(dump: JsonObject | undefined): Promise<ProfileWeights[]> {
    if (!dump) throw new Error('what it gives does not list the plugins');
    const version = this.version ?? /1\.\d+/.exec(await reachCluster(this.#api))?.[0] ?? '';
    return weightsOfDump(dump, version);
  }

  /** A kubelet serves the log of a container that has ended, and a static pod's successor has the same name. */
  async #fromProcess<T>(read: () => Promise<T>): Promise<T> {
    const before = this.#processIn(this.#pod);
    if (!before) throw new Error('the container is not running');
    const answer = await read();
    const after = this.#processIn(await this.#api.get<Pod>('Pod', this.#namespace, this.#pod.metadata.name));
    if (after !== before) throw new Error('the container ended while it was being read');
    return answer;
  }

  #processIn(pod: Pod | undefined): string | undefined {
    const isScheduler = ({ name }: ContainerStatus): boolean => name === this.#container.name;
    const status = pod?.status?.containerStatuses?.find(isScheduler);
    return status?.state?.running && [pod?.metadata.uid, status.containerID, status.restartCount].join();
  }
}
