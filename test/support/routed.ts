import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { gatewayFor, routeOf, serviceOf, startLoad, untilServed } from './traffic.js';
import type { WorkloadOptions } from './workloads.js';
import { servers, type World } from './world.js';

export const LAG_MS = 1000;
/** It has to outlast the lag, on a busy machine too. */
export const PROPAGATION = '3s';
export const traffic = { httpRoute: 'web', propagation: PROPAGATION };

export const [OLD, NEW] = ['web:v1-ready-in-2s', 'web:v2-ready-in-2s'];

interface Options extends WorkloadOptions {
  kind?: string;
  lagMs?: number;
  route?: ReturnType<typeof routeOf>;
  service?: object;
}

const essence = ({ spec, metadata }) => ({
  spec,
  annotations: metadata.annotations,
  managers: metadata.managedFields
    .filter(({ subresource }) => !subresource)
    .map(({ manager, operation, fieldsV1 }) => ({ manager, operation, fieldsV1 })),
});

/** A workload behind a real Traefik whose routing lags. Its app exits at once when it is told to stop. */
export async function behindGateway(world: World, options: Options = {}) {
  const { kind = 'Deployment', lagMs = LAG_MS, route = routeOf(), service = serviceOf(), ...workload } = options;
  const [gateway, target] = await Promise.all([
    gatewayFor({ ...servers, api: world.api }, world.namespace, lagMs),
    world.workload(kind, { image: OLD, ...workload }),
    world.create(service),
  ]);
  world.atEnd(() => gateway.stop());
  const applyRoute = (...flags: string[]) =>
    world.kubectl(['apply', '--server-side', '--validate=false', '-f', '-', ...flags], JSON.stringify(route));
  await applyRoute();
  if (route.kind === 'HTTPRoute') await untilServed(gateway.url);
  const before = essence(await world.get(route.kind));

  async function expectRestored() {
    expect(essence(await world.get(route.kind))).toEqual(before);
    expect(
      (await world.list('Service')).map(({ metadata }) => metadata.name).filter((name) => name.includes('rollward')),
    ).toEqual([]);
    expect(
      (await world.list('Pod')).filter(
        ({ metadata }) => metadata.labels['rollward/draining'] && !metadata.deletionTimestamp,
      ),
    ).toEqual([]);
    await world.expectNothingLeftBehind();
  }

  /** The load goes on until the gateway has seen the end. */
  async function underLoad<T>(action: () => Promise<T>, perSecond?: number) {
    const stop = startLoad(gateway.url, perSecond);
    world.atEnd(stop);
    const result = await action();
    await sleep(lagMs + 300);
    return { result, ...(await stop()) };
  }

  async function losingNothing<T>(action: () => Promise<T>) {
    const { result, all, lost } = await underLoad(action);
    expect(lost, JSON.stringify(result)).toEqual([]);
    expect(all.length).toBeGreaterThan(50);
    return result;
  }

  return { ...gateway, target, applyRoute, expectRestored, underLoad, losingNothing };
}
