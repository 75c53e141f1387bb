import { z } from 'zod';
import { applyInputSchema } from '../manifests/apply-request.js';
import { releaseInputSchema, releaseSpecSchema } from '../manifests/release-request.js';
import { inputSchema } from '../model/input-schema.js';
import { schedulerInputSchema } from '../model/scheduler-request.js';
import { pipelineSchema } from '../pipeline/schema.js';

const releaseSchema = releaseInputSchema.omit({ stored: true });
const manifestsOrPaths = z.array(z.union([z.string(), z.looseObject({})]));

const stage = pipelineSchema.shape.stages.element;
const placement = stage.shape.clusters.unwrap().element;

/** `pipelineSchema` does not describe a stage's input, which is checked separately. Types and editors need it. */
const spelledOut = stage.extend({
  clusters: z.array(z.union([z.string(), placement])).optional(),
  rollout: inputSchema.optional(),
  schedulerUpgrade: schedulerInputSchema.optional(),
  apply: applyInputSchema.optional(),
  release: releaseSchema.optional(),
});

/** In a file, a path may stand for a manifest. */
const inFile = spelledOut.extend({
  rollout: inputSchema
    .extend({ manifest: z.union([z.string(), inputSchema.shape.manifest.unwrap()]).optional() })
    .optional(),
  apply: applyInputSchema.extend({ manifests: manifestsOrPaths }).optional(),
  release: releaseSchema.extend({ manifests: manifestsOrPaths.optional() }).optional(),
});

export type RolloutInput = z.input<typeof inputSchema>;
export type SchedulerUpgradeInput = z.input<typeof schedulerInputSchema>;
export type ReleaseInput = z.input<typeof releaseSchema>;
export type PipelineInput = Omit<z.input<typeof pipelineSchema>, 'stages'> & { stages: z.input<typeof spelledOut>[] };

/** By file name. They give editors the fields; the values are checked when the input is read. */
export function jsonSchemas(): Record<string, object> {
  const schemas = {
    'rollout.json': inputSchema,
    'scheduler-upgrade.json': schedulerInputSchema,
    'release-spec.json': releaseSpecSchema,
    'pipeline.json': pipelineSchema.extend({ stages: z.array(inFile) }),
  };
  return Object.fromEntries(
    Object.entries(schemas).map(([file, schema]) => [file, z.toJSONSchema(schema, { io: 'input', target: 'draft-7' })]),
  );
}
