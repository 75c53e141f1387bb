import type { Result, Status } from '../../src/model/result.js';
import { eventually } from './eventually.js';
import type { Rollout } from './rollout.js';
import type { World } from './world.js';

export const BAD = { image: 'web:bad-never-ready', progressDeadline: '4s' };

export const startPipeline = (world: World, input: object) =>
  world.start({ name: 'upgrade', ...input }, undefined, 'pipeline');

/** Each needs the one before. */
export const chain = (...stages: { name: string; [field: string]: unknown }[]) =>
  stages.map((stage, index) => ({ ...stage, needs: index > 0 ? [stages[index - 1]!.name] : [] }));

export const outcomes = ({ stages }: Pick<Result, 'stages'>) =>
  stages!.map(({ name, outcome }) => `${name} ${outcome}`);

export const configMap = (name: string, data: object) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name },
  data,
});

/** Unlike `Rollout.until`, it follows the run when that continues as new. */
export const untilPipeline = (run: Rollout, what: string, condition: (status: Status) => unknown) =>
  eventually(
    what,
    async () => {
      const status = await run.latest.query<Status>('status').catch(() => undefined);
      if (status && condition(status)) return status;
      if (status?.outcome) throw new Error(`It ended before ${what}: ${JSON.stringify(status, null, 1)}`);
      return undefined;
    },
    undefined,
    500,
  );
