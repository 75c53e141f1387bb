import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { test as base, expect, inject } from 'vitest';
import { parse, stringify } from 'yaml';
import { KubeApi } from '../../src/kubernetes/api.js';
import { unless } from '../../src/kubernetes/api-error.js';
import { type Kind, pathOf } from '../../src/kubernetes/resources.js';
import { LAST_APPLIED } from '../../src/model/kubernetes.js';
import { READY_ANNOTATION } from '../../src/sandbox/behaviour.js';
import { environmentFor, ROLLWARD, startWorkerProcess } from '../../src/sandbox/command.js';
import { startTemporal } from '../../src/sandbox/temporal-server.js';
import { runCommand } from './commands.js';
import { versionOf } from './openshift.js';
import { type NodeOptions, poolNode } from './pool.js';
import { run } from './programs.js';
import { type Proxy, startProxy } from './proxy.js';
import { Referee, readyIn } from './referee.js';
import { Rollout } from './rollout.js';
import { beforeHelms, unverified, unverifiedCommand } from './unverified.js';
import { LentWorker, lean } from './workers.js';
import { KINDS, manifestOf, V1, type WorkloadOptions } from './workloads.js';

export const servers = inject('servers');
export const api = KubeApi.connect(servers);
// As in Rollward's own client: a listing may read the history of another test's run, and some are over gRPC's 4 MiB.
const channelArgs = { 'grpc.max_receive_message_length': 128 * 2 ** 20 };
const sharedClient = new Client({ connection: Connection.lazy({ address: servers.address, channelArgs }) });

/** A namespace of a test's own, and the ways to act on it. */
export class World {
  readonly namespace = `t-${randomUUID().slice(0, 8)}`;
  readonly api: KubeApi;
  /** The administrator's. */
  readonly kubeconfig: string;
  readonly referee: Referee;
  client = sharedClient;
  address = servers.address;
  /** The shared worker's cluster, until the test starts workers of its own. */
  cluster: string;
  servesConfigs: boolean;
  /** Further kinds to check and to clean up. Most tests have none, and are spared the requests. */
  readonly inPlaceKinds = new Set<string>();
  /** Further variables, for workers and commands. Those that lead to the test's servers win. */
  settings: Record<string, string> = {};
  /** Folders that go first on their PATH. */
  readonly programs: string[] = [];
  taskTimeoutMs = 2000;
  /** Off in most tests, since it would make each success wait for 15 s. */
  verifiesByDefault = false;
  #nodes = 0;
  #hasOwnWorkers = false;
  readonly #borrowed: LentWorker[] = [];
  readonly #started: Rollout[] = [];
  #kubeconfig: string;
  readonly #cleanups: (() => unknown)[] = [() => this.referee.stop()];

  constructor(site = { api, kubeconfig: servers.kubeconfig, cluster: 'default', servesConfigs: true }) {
    this.api = site.api;
    this.kubeconfig = this.#kubeconfig = site.kubeconfig;
    this.cluster = site.cluster;
    this.servesConfigs = site.servesConfigs;
    this.referee = new Referee(this.api, this.namespace);
  }

  get env() {
    const PATH = [...this.programs, process.env.PATH].join(delimiter);
    return {
      ...this.settings,
      ...environmentFor(this.#kubeconfig, this.address),
      ROLLWARD_CLUSTER: this.cluster,
      PATH,
    };
  }

  get taskQueue() {
    return this.cluster === 'default' ? 'rollward' : `rollward-${this.cluster}`;
  }

  /** Creates a workload, waits for its pods, and gives its TARGET. */
  async workload(kind: string, options: WorkloadOptions = {}) {
    const manifest = manifestOf(kind, options);
    await this.deploy(manifest);
    const image = options.image ?? V1;
    await this.referee.until('the first pods are ready', (moment) => readyIn(moment, image) === manifest.spec.replicas);
    await this.referee.reset();
    return `${kind.toLowerCase()}/${manifest.metadata.name}`;
  }

  /** Creates a workload. For a DeploymentConfig, it also stands in for OpenShift and makes the first version. */
  async deploy(manifest: any) {
    const served = manifest.kind !== 'DeploymentConfig' || this.servesConfigs;
    // What a first kubectl apply writes, without the cost of running it.
    const annotations = { ...manifest.metadata.annotations, [LAST_APPLIED]: JSON.stringify(manifest) };
    const object = served
      ? await this.create({ ...manifest, metadata: { ...manifest.metadata, annotations } })
      : manifest;
    if (manifest.kind === 'DeploymentConfig') await this.create(versionOf(object, 1, 'Complete', object.spec.replicas));
  }

  create(object: any): Promise<any> {
    return this.api.create({ ...object, metadata: { ...object.metadata, namespace: this.namespace } });
  }

  apply(manifest: object) {
    return this.kubectl(['apply', '--validate=false', '-f', '-'], JSON.stringify(manifest));
  }

  async kubectl(args: string[], stdin?: string) {
    const cache = `--cache-dir=${join(servers.folder, 'kubectl-cache')}`;
    const result = await run(
      servers.kubectl,
      [cache, `--kubeconfig=${this.kubeconfig}`, '-n', this.namespace, ...args],
      this.env,
      stdin,
    );
    if (result.code !== 0) throw new Error(`kubectl ${args.join(' ')}: ${result.stderr}`);
    return result.stdout;
  }

  get(kind: string, name = 'web'): Promise<any> {
    return this.api.get(kind as Kind, this.namespace, name);
  }

  async list(kind: string): Promise<any[]> {
    if (kind === 'DeploymentConfig' && this.api !== api) return [];
    return (await this.api.list({ kind: kind as Kind, namespace: this.namespace })).items;
  }

  patch(kind: string, name: string, body: object): Promise<any> {
    return this.api.call({ method: 'PATCH', path: pathOf(kind as Kind, this.namespace, name), body });
  }

  setReady(pod: string, ready: boolean) {
    return this.patch('Pod', pod, { metadata: { annotations: { [READY_ANNOTATION]: String(ready) } } });
  }

  file(name: string, content: string | Buffer) {
    const path = join(servers.folder, `${this.namespace}-${name}`);
    writeFileSync(path, content);
    return path;
  }

  /** A kubeconfig that impersonates a user, who has no rights but those that the test binds. */
  kubeconfigAs(user: string) {
    const config = parse(readFileSync(this.kubeconfig, 'utf8'));
    config.users[0].user.as = user;
    return this.file(user, stringify(config));
  }

  rollward(...args: string[]) {
    return runCommand(this.#words(args), this.env);
  }

  /** The same in a new process, for a test that is about the process. */
  spawnRollward(...args: string[]) {
    return run(process.execPath, [ROLLWARD, ...this.#words(args)], this.env);
  }

  #words(args: string[]) {
    return beforeHelms(this.verifiesByDefault ? args : unverifiedCommand(args), '-n', this.namespace);
  }

  temporal(...args: string[]) {
    return run(servers.temporal, ['workflow', ...args], this.env);
  }

  async start(input: object, workflowId: string = randomUUID(), type = 'rollout') {
    const options = { workflowId, taskQueue: this.taskQueue, workflowTaskTimeout: this.taskTimeoutMs };
    const args = [{ namespace: this.namespace, ...(this.verifiesByDefault ? input : unverified(type, input)) }];
    const { firstExecutionRunId } = await this.client.workflow.start(type, { ...options, args });
    const started = new Rollout(this.client, workflowId, firstExecutionRunId);
    this.#started.push(started);
    return started;
  }

  async roll(input: object) {
    return (await this.start(input)).result();
  }

  /** From the first of these on, only this test's own workers serve it. The test's first may have served others. */
  async ownWorker(proxy?: Proxy) {
    const isUsual = this.#kubeconfig === servers.kubeconfig && this.address === servers.address;
    if (!isUsual) return this.startWorker(...(proxy ? ['--kubeconfig', proxy.kubeconfig] : []));
    const idle = this.cluster === 'default' ? LentWorker.idle.pop() : undefined;
    this.#leaveSharedWorker(idle?.cluster);
    const lent = idle ?? (await LentWorker.start(this.kubeconfig, this.address, this.cluster, proxy));
    lent.proxy = proxy;
    this.#borrowed.push(lent);
    return lent.worker;
  }

  /** The same, always in a new process: for other flags or settings, or for a test of a worker's start or log. */
  async startWorker(...args: string[]) {
    this.#leaveSharedWorker();
    const worker = await startWorkerProcess(lean(this.env), args);
    this.#cleanups.push(() => worker.kill());
    return worker;
  }

  #leaveSharedWorker(cluster = this.namespace) {
    if (!this.#hasOwnWorkers) this.cluster = cluster;
    this.#hasOwnWorkers = true;
  }

  /** Nodes for this test alone; `inPool(namespace)` puts a pod on them. Gives their names. */
  async addNodes(...nodes: NodeOptions[]) {
    const added = await Promise.all(
      nodes.map((options) => this.api.create(poolNode(this.namespace, this.#nodes++, options))),
    );
    this.#cleanups.push(() =>
      Promise.all(
        added.map(({ metadata }) =>
          unless([404], this.api.call({ method: 'DELETE', path: pathOf('Node', undefined, metadata.name) })),
        ),
      ),
    );
    return added.map(({ metadata }) => metadata.name);
  }

  async startProxy() {
    const proxy = await startProxy(this.kubeconfig, this.file(`proxy-${randomUUID()}`, ''));
    this.#cleanups.push(() => proxy.close());
    return proxy;
  }

  /** From here on, workers and commands see a cluster that does not serve DeploymentConfigs. */
  leaveOpenShift() {
    this.#kubeconfig = servers.plainKubeconfig;
    this.cluster = 'plain';
    this.servesConfigs = false;
  }

  /** A Temporal server of this test's own. Started again, it has the same port and database. */
  async startTemporal(port?: number) {
    const temporal = await startTemporal({ database: join(servers.folder, `${this.namespace}.db`), port });
    const connection = await Connection.connect({ address: temporal.address });
    this.#cleanups.push(() => temporal.stop());
    this.#cleanups.push(() => connection.close());
    this.address = temporal.address;
    this.client = new Client({ connection });
    return temporal;
  }

  /** The pods are exactly these, and all are ready. */
  async expectPods(expected: Record<string, number>) {
    const { pods } = await this.referee.now();
    const counts = {};
    for (const { image, ready } of pods) {
      const key = ready ? image : `${image} (not ready)`;
      counts[key] = (counts[key] ?? 0) + 1;
    }
    expect(counts).toEqual(expected);
  }

  async expectBounds(floor: number, ceiling: number) {
    const { leastReady, mostTotal } = await this.referee.extremes();
    expect(leastReady, 'least ready pods').toBeGreaterThanOrEqual(floor);
    expect(mostTotal, 'greatest total').toBeLessThanOrEqual(ceiling);
  }

  async workloadObjects() {
    return (await Promise.all([...KINDS, ...this.inPlaceKinds].map((kind) => this.list(kind)))).flat();
  }

  async expectNothingLeftBehind() {
    expect(await this.list('Lease')).toEqual([]);
    for (const { metadata, spec } of await this.workloadObjects()) {
      expect(JSON.stringify([metadata.annotations, metadata.labels, spec]), metadata.name).not.toMatch(
        /"rollward\/|214748364[67]|315360000|"paused"|deployer-pod.ignore/,
      );
    }
  }

  /** Runs `action`, and checks that it wrote no workload and left no lock. */
  async expectNoChange<T>(action: () => Promise<T>) {
    const state = async () =>
      (await this.workloadObjects()).map(({ metadata }) => [metadata.name, metadata.generation, metadata.annotations]);
    const before = await state();
    const result = await action();
    expect(await state()).toEqual(before);
    expect(await this.list('Lease')).toEqual([]);
    return result;
  }

  atEnd(cleanup: () => unknown) {
    this.#cleanups.push(cleanup);
  }

  async close() {
    // The next test to have the worker must find it idle. Most of these have ended, and so cannot be terminated.
    if (this.#borrowed.length > 0) await Promise.allSettled(this.#started.map(({ latest }) => latest.terminate()));
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    await LentWorker.takeBack(this.#borrowed, this.namespace);
    // Frees the nodes, and stops crash loops. Deleting the namespace would cost far more.
    for (const kind of [...KINDS, ...this.inPlaceKinds, 'Pod'] as Kind[]) {
      if (kind === 'DeploymentConfig' && this.api !== api) continue;
      await this.api.call({
        method: 'DELETE',
        path: pathOf(kind, this.namespace),
        body: { propagationPolicy: 'Background', gracePeriodSeconds: 0 },
      });
    }
  }
}

/** For fixtures. */
export async function withWorld(world: World, use: (world: World) => Promise<void>) {
  await world.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: world.namespace } });
  await use(world);
  await world.close();
}

export const test = base.extend<{ world: World }>({
  // eslint-disable-next-line no-empty-pattern -- vitest reads a fixture's dependencies from this pattern
  world: ({}, use) => withWorld(new World(), use),
});
