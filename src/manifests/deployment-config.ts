import { z } from 'zod';
import { error, type Finding, invalidInput, Problem, warning } from '../model/findings.js';
import { HOOK_PHASES, type Hook, type HookPhase, type Hooks } from '../model/hooks.js';
import { formatPath } from '../model/json.js';
import type { Workload } from '../model/kubernetes.js';
import type { Amount } from '../model/plan.js';

const amount = z.union([z.int().min(0), z.string().regex(/^\d+%$/)], 'expected a count or a percentage');
const seconds = z.int().min(1).nullish();
const labels = z.record(z.string(), z.string()).nullish();
const anyMap = z.looseObject({});

const hook = z
  .strictObject({
    failurePolicy: z.enum(['Abort', 'Ignore', 'Retry']),
    execNewPod: z
      .strictObject({
        command: z.array(z.string()).min(1),
        containerName: z.string().nullish(),
        env: z.array(z.looseObject({ name: z.string() })).nullish(),
        volumes: z.array(z.string()).nullish(),
      })
      .nullish(),
    tagImages: z.array(anyMap).nullish(),
  })
  .nullish();

/** Strict, because on a cluster that does not serve DeploymentConfigs nothing else would notice a misspelt field. */
const specSchema = z.strictObject({
  replicas: z.int().min(0).nullish(),
  selector: labels,
  template: anyMap,
  minReadySeconds: z.int().min(0).nullish(),
  revisionHistoryLimit: z.int().min(0).nullish(),
  paused: z.boolean().nullish(),
  test: z.boolean().nullish(),
  triggers: z
    .array(
      z.strictObject({
        type: z.enum(['ConfigChange', 'ImageChange']),
        imageChangeParams: z
          .strictObject({
            automatic: z.boolean().nullish(),
            containerNames: z.array(z.string()).nullish(),
            from: anyMap.nullish(),
            lastTriggeredImage: z.string().nullish(),
          })
          .nullish(),
      }),
    )
    .nullish(),
  strategy: z
    .strictObject({
      type: z.enum(['Rolling', 'Recreate', 'Custom', '']).nullish(),
      activeDeadlineSeconds: seconds,
      resources: anyMap.nullish(),
      labels,
      annotations: labels,
      customParams: anyMap.nullish(),
      recreateParams: z.strictObject({ timeoutSeconds: seconds, pre: hook, mid: hook, post: hook }).nullish(),
      rollingParams: z
        .strictObject({
          timeoutSeconds: seconds,
          updatePeriodSeconds: seconds,
          intervalSeconds: seconds,
          maxSurge: amount.nullish(),
          maxUnavailable: amount.nullish(),
          updatePercent: z.int().min(-100).max(100).refine(Boolean, 'expected 1 to 100, or -1 to -100').nullish(),
          pre: hook,
          post: hook,
        })
        .nullish(),
    })
    .nullish(),
});

export type ConfigSpec = z.output<typeof specSchema>;

export interface DeploymentConfig extends Workload {
  spec: Workload['spec'] & Omit<ConfigSpec, keyof Workload['spec']>;
  status?: { latestVersion?: number };
}

/** Throws a `Problem` with the path of each field that OpenShift would drop or refuse. */
export function checkConfig({ spec }: { spec?: unknown }): ConfigSpec {
  const parsed = specSchema.safeParse(spec);
  if (parsed.success) return parsed.data;
  const findings = parsed.error.issues.flatMap((issue) => {
    const path = ['spec', ...issue.path];
    if (issue.code !== 'unrecognized_keys')
      return error('InvalidInput', `${formatPath(path)}: ${issue.message}.`, 'Correct it.');
    return issue.keys.map((key) => {
      const message = `${formatPath([...path, key])} is not a field of a DeploymentConfig, so it would be dropped.`;
      return error('FieldDropped', message, 'Check its spelling and its place.');
    });
  });
  throw new Problem(...findings);
}

/** A DeploymentConfig's strategy, with OpenShift's defaults filled in. */
export interface ConfigStrategy {
  type: 'Rolling' | 'Recreate';
  maxSurge: Amount;
  maxUnavailable: Amount;
  timeoutSeconds: number;
  updatePeriodSeconds: number;
  hooks: Hooks;
  /** Settings that have no effect. */
  findings: Finding[];
}

const DEFAULT_ACTIVE_DEADLINE_SECONDS = 21_600;

/** Throws a `Problem` for what only OpenShift's own deployer can do. */
export function strategyOf({ strategy }: Pick<ConfigSpec, 'strategy'>): ConfigStrategy {
  const { rollingParams, recreateParams, customParams, activeDeadlineSeconds } = strategy ?? {};
  if (strategy?.type === 'Custom' || customParams?.command || customParams?.image) {
    throw invalidInput(
      `spec.strategy: a Custom strategy or customParams runs a deployer of your own, which Rollward cannot do.`,
      'Use Rolling or Recreate, with hooks for the extra steps.',
    );
  }
  const type = strategy?.type === 'Recreate' ? 'Recreate' : 'Rolling';
  const [used, unused] =
    type === 'Recreate'
      ? (['recreateParams', 'rollingParams'] as const)
      : (['rollingParams', 'recreateParams'] as const);
  const blocks: Partial<Record<typeof used, Partial<Record<HookPhase, z.output<typeof hook>>> | null>> = strategy ?? {};
  const timeout = (activeDeadlineSeconds ?? DEFAULT_ACTIVE_DEADLINE_SECONDS) * 1000;

  const hooks: Hooks = {};
  for (const phase of HOOK_PHASES) {
    const given = blocks[used]?.[phase];
    if (given) hooks[phase] = { ...readHook(given, `spec.strategy.${used}.${phase}`), timeout };
  }
  return {
    type,
    maxSurge: rollingParams?.maxSurge ?? defaultBeside(rollingParams?.maxUnavailable),
    maxUnavailable: rollingParams?.maxUnavailable ?? defaultBeside(rollingParams?.maxSurge),
    timeoutSeconds: (type === 'Recreate' ? recreateParams : rollingParams)?.timeoutSeconds ?? 600,
    updatePeriodSeconds: (type === 'Rolling' ? rollingParams?.updatePeriodSeconds : undefined) ?? 1,
    hooks,
    findings: HOOK_PHASES.filter((phase) => blocks[unused]?.[phase]).map((phase) =>
      warning(
        'SettingOverridden',
        `spec.strategy.${unused}.${phase} does not run, because the strategy is ${type}.`,
        `Move it to ${used}.`,
      ),
    ),
  };
}

/** Unlike in a Deployment, giving one of maxSurge and maxUnavailable makes the other 0, unless the given one is 0. */
function defaultBeside(given: Amount | null | undefined): Amount {
  return Number.parseInt(String(given ?? 0), 10) === 0 ? '25%' : 0;
}

function readHook({ failurePolicy, execNewPod, tagImages }: NonNullable<z.output<typeof hook>>, path: string): Hook {
  if (tagImages?.length) {
    throw invalidInput(
      `${path}.tagImages writes to an ImageStream, which Rollward cannot do.`,
      'Remove it, and run oc tag after the rollout.',
    );
  }
  if (!execNewPod) throw invalidInput(`${path} has no execNewPod.`, 'Give it a command, or remove it.');
  const { command, containerName, env, volumes } = execNewPod;
  const onFailure = ({ Abort: 'abort', Ignore: 'ignore', Retry: 'retry' } as const)[failurePolicy];
  // An empty name is how an export says that none was given.
  const container = containerName === '' ? undefined : (containerName ?? undefined);
  return { command, container, onFailure, env: env ?? undefined, volumes: volumes ?? [] };
}
