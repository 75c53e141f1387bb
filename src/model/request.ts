import { digest } from './digest.js';
import type { RequestExtras } from './extensions.js';
import { invalidInput } from './findings.js';
import { type Input, inputSchema } from './input-schema.js';
import { omit } from './json.js';
import type { Workload } from './kubernetes.js';
import { parseInput } from './parse.js';
import { checkSteps } from './steps.js';
import { formatTarget, isBare, parseTarget, sameTarget, type Target, WORKLOAD_KINDS } from './target.js';

/** A manifest as the user wrote it: the server has not filled in its defaults. */
export type Manifest = Omit<Workload, 'spec'> & { spec: Partial<Workload['spec']> };

/** A rollout's input, checked and in canonical form. */
export interface Request extends Omit<Input, 'target' | 'newController' | 'manifest'>, RequestExtras {
  target: Target;
  namespace: string;
  newController?: Target;
  manifest?: Manifest;
  /** Objects that will exist by the time that a pod needs them, as `Kind/name`. */
  provided?: string[];
  /** The change is a chart's release, and goes into Helm's record. */
  isChart?: boolean;
  /** Its parent has checked the cluster and the permissions, and it has no pods to put at risk. */
  isVetted?: boolean;
  /** Equal for two inputs that ask for the same thing. */
  digest: string;
}

/** The manifest is stored in an annotation, and Kubernetes allows an object 256 KiB of those. */
const LARGEST_MANIFEST_BYTES = 200 * 1024;

export const CHANGES = ['image', 'images', 'manifest', 'restart', 'toRevision', 'newController'] as const;
const ROLLING_ONLY = ['maxSurge', 'maxUnavailable', 'updatePercent', 'rollDelay'] as const;

/** Throws a `Problem` that names each faulty field. */
export function parseRequest(raw: unknown): Request {
  const given = Object.entries(parseInput(inputSchema, raw)).filter(([, value]) => value !== false);
  const input = Object.fromEntries(given) as Input;
  checkCombination(input);
  checkSteps(input);

  const manifest = input.manifest as Manifest | undefined;
  const target = resolveTarget(input.target, manifest);
  const request = {
    ...input,
    target,
    manifest,
    namespace: resolveNamespace(input.namespace, manifest),
    newController: input.newController === undefined ? undefined : parseNewController(input.newController, target),
    strategy: input.blueGreen ? 'blue-green' : input.strategy,
    onFailure: input.onFailure ?? 'rollback',
  };
  if (input.leaveOld && !isBare(target))
    throw invalidInput(`leaveOld is for bare controllers, and the target is a ${target.kind}.`, 'Leave it out.');
  return { ...request, digest: digest(omit(request, 'actor', 'reason', 'labels', 'onConflict')) };
}

function checkCombination(input: Input): void {
  const changes = CHANGES.filter((field) => input[field] !== undefined);
  if (changes.length > 1) {
    throw invalidInput(`${changes.join(' and ')} cannot be combined.`, 'Give one of them.');
  }
  if (changes.length === 0 && input.replicas === undefined) {
    throw invalidInput('The input asks for no change.', `Give one of ${CHANGES.join(', ')}, or replicas.`);
  }
  const rolling = ROLLING_ONLY.find((field) => input[field] !== undefined);
  if (input.strategy === 'recreate' && rolling) {
    throw invalidInput(
      `${rolling} has no meaning with strategy recreate, which replaces every pod at once.`,
      `Leave ${rolling} out, or use strategy rolling.`,
    );
  }
}

function resolveTarget(text: string | undefined, manifest: Manifest | undefined): Target {
  if (!manifest) {
    if (text === undefined) throw invalidInput('target is missing.', 'Give kind/name, such as deployment/web.');
    return parseTarget(text);
  }
  const own = manifestTarget(manifest);
  const target = text === undefined ? own : parseTarget(text);
  if (!sameTarget(target, own) && !(isBare(target) && isBare(own))) {
    throw invalidInput(
      `target is ${formatTarget(target)}, but the manifest describes ${formatTarget(own)}.`,
      'Leave target out, or give the manifest of that workload.',
    );
  }
  return target;
}

export function manifestTarget(manifest: Manifest): Target {
  const target = parseTarget(`${manifest.kind}/${manifest.metadata.name}`, 'manifest');
  const { apiVersion } = WORKLOAD_KINDS[target.kind];
  if (manifest.apiVersion !== apiVersion || manifest.kind !== target.kind) {
    throw invalidInput(
      `manifest: ${manifest.apiVersion} ${manifest.kind} is not a current API form.`,
      `Write it as apiVersion ${apiVersion} and kind ${target.kind}.`,
    );
  }
  const bytes = Buffer.byteLength(JSON.stringify(manifest));
  if (bytes > LARGEST_MANIFEST_BYTES) {
    throw invalidInput(
      `manifest: ${formatTarget(target)} is ${Math.ceil(bytes / 1024)} KiB, and the limit is ${LARGEST_MANIFEST_BYTES / 1024} KiB.`,
      'Move large values into a ConfigMap.',
    );
  }
  return target;
}

function resolveNamespace(given: string | undefined, manifest: Manifest | undefined): string {
  const own = manifest?.metadata.namespace;
  if (given && own && given !== own) {
    throw invalidInput(`namespace is ${given}, but the manifest says ${own}.`, 'Leave one out, or make them agree.');
  }
  return given ?? own ?? 'default';
}

function parseNewController(text: string, target: Target): Target {
  const controller = parseTarget(text.includes('/') ? text : `${target.kind}/${text}`, 'newController');
  if (!isBare(target) || !isBare(controller)) {
    throw invalidInput(
      'newController works only between bare ReplicationControllers and ReplicaSets.',
      'Change other workloads with image, images or manifest.',
    );
  }
  if (sameTarget(controller, target)) {
    throw invalidInput('newController is the target itself.', 'Name the controller that takes over from the target.');
  }
  return controller;
}
