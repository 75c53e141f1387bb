import { z } from 'zod';
import { digest } from '../model/digest.js';
import { invalidInput } from '../model/findings.js';
import { inputSchema } from '../model/input-schema.js';
import { isObject, type JsonObject } from '../model/json.js';
import { parseInput } from '../model/parse.js';
import type { ContentRef, ReleaseName } from '../model/release.js';
import { flag, matching, wholeNumber } from '../model/schema-parts.js';
import { asDocument } from './apply-request.js';
import { objectsIn } from './objects.js';
import { checkSize } from './read-request.js';
import { type ReleaseObjects, readReleaseObjects } from './release-objects.js';

/** Helm's rule, so that every release can be one of Helm's. */
export const RELEASE_NAME = /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** The fields of a rollout but its target and change, and those that the release has for all its workloads. */
const { shape: settingsShape } = inputSchema.omit({
  target: true,
  namespace: true,
  image: true,
  images: true,
  manifest: true,
  restart: true,
  toRevision: true,
  newController: true,
  dryRun: true,
  actor: true,
  reason: true,
  labels: true,
});
const settingsSchema = z.strictObject(settingsShape, "a map of a rollout's fields, such as {maxUnavailable: 0}");

export const releaseSpecSchema = z.strictObject(
  {
    defaults: settingsSchema.optional(),
    workloads: z
      .record(
        z.string(),
        settingsSchema.extend({
          needs: z.array(z.string('kind/name'), 'a list such as [deployment/api]').optional(),
        }),
        'a map from kind/name to the fields of its rollout',
      )
      .optional(),
  },
  'a map with defaults and workloads',
);

export const releaseInputSchema = z.strictObject(
  {
    name: matching(RELEASE_NAME, 'a name of up to 53 lower-case letters, digits, "-" and "."'),
    manifests: z.array(z.unknown(), 'a list of Kubernetes objects').optional(),
    stored: z
      .strictObject({
        id: matching(/^[\da-f]{12}$/, 'an id'),
        parts: wholeNumber(1, 100),
        digest: z.string('a digest'),
      })
      .optional(),
    ...releaseSpecSchema.shape,
    createNamespace: flag.optional(),
    prune: flag.optional(),
    concurrency: wholeNumber(1, 100).optional(),
    ...inputSchema.pick({ namespace: true, toRevision: true, onFailure: true, onConflict: true, force: true }).shape,
    ...inputSchema.pick({ verifyFor: true, actor: true, reason: true, labels: true }).shape,
  },
  'one JSON object, such as {"name": "shop", "manifests": [...]}',
);

/** The input of `release`, checked. The workloads' settings are as they were written, since children take them. */
export interface ReleaseRequest extends ReleaseName {
  stored?: ContentRef;
  toRevision?: number;
  defaults: JsonObject;
  workloads: Record<string, JsonObject | undefined>;
  /** For Jobs, hooks and custom resources. */
  progressDeadline: number;
  createNamespace: boolean;
  prune: boolean;
  concurrency: number;
  onFailure: 'rollback' | 'hold';
  onConflict: 'refuse' | 'wait' | 'replace';
  force: boolean;
  digest: string;
}

const SOURCES = ['manifests', 'stored', 'toRevision'] as const;
const DEFAULT_CONCURRENCY = 20;
const DEFAULT_DEADLINE_MS = 600_000;

/** Throws a `Problem`. Inline manifests are in Temporal's history, so they may have Secrets only if that is `encrypted`. */
export function readReleaseRequest(
  raw: unknown,
  encrypted = false,
): { request: ReleaseRequest; inline?: ReleaseObjects } {
  const input = parseInput(releaseInputSchema, raw);
  const sources = SOURCES.filter((field) => input[field] !== undefined);
  if (sources.length !== 1)
    throw invalidInput(
      sources.length === 0 ? 'The input has no objects.' : `${sources.join(' and ')} cannot be combined.`,
      'Give manifests, or toRevision to go back.',
    );
  const given = raw as { defaults?: JsonObject; workloads?: Record<string, JsonObject>; verifyFor?: unknown };
  checkSize(given);
  const { name, namespace = 'default', stored, toRevision, manifests } = input;
  const meaning = {
    name,
    namespace,
    toRevision,
    defaults: { ...given.defaults, ...(given.verifyFor !== undefined && { verifyFor: given.verifyFor }) },
    workloads: given.workloads ?? {},
    progressDeadline: input.defaults?.progressDeadline ?? DEFAULT_DEADLINE_MS,
    prune: input.prune ?? true,
    concurrency: input.concurrency ?? DEFAULT_CONCURRENCY,
    onFailure: input.onFailure ?? 'rollback',
    force: input.force ?? false,
  };
  const request = {
    ...meaning,
    stored,
    createNamespace: input.createNamespace ?? false,
    onConflict: input.onConflict ?? 'refuse',
    digest: digest([meaning, stored?.digest, manifests]),
  };
  return {
    request,
    inline: manifests && readReleaseObjects(objectsIn(manifests.map(asDocument)), namespace, encrypted),
  };
}

export function readReleaseStage(raw: unknown, encrypted: boolean): ReturnType<typeof readReleaseRequest> {
  if (isObject(raw) && 'stored' in raw) throw invalidInput('stored is for rollward deploy.', 'Give manifests.');
  return readReleaseRequest(raw, encrypted);
}
