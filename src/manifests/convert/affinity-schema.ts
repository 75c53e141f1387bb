import { z } from 'zod';

const texts = z.array(z.string()).nullish();
const expressions = z.array(z.strictObject({ key: z.string(), operator: z.string(), values: texts })).nullish();
const selector = z
  .strictObject({ matchLabels: z.record(z.string(), z.string()).nullish(), matchExpressions: expressions })
  .nullish();
const nodeTerm = z.strictObject({ matchExpressions: expressions, matchFields: expressions });
const podTerm = z.strictObject({
  labelSelector: selector,
  namespaces: texts,
  namespaceSelector: selector,
  topologyKey: z.string().min(1),
  matchLabelKeys: texts,
  mismatchLabelKeys: texts,
});
const weight = z.int().min(1).max(100);

export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
export const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

const podRules = z
  .strictObject({
    [REQUIRED]: z.array(podTerm).nullish(),
    [PREFERRED]: z.array(z.strictObject({ weight, podAffinityTerm: podTerm })).nullish(),
  })
  .nullish();

/** No server ever checked the annotation against today's field, so it may hold anything. */
export const affinitySchema = z.strictObject({
  nodeAffinity: z
    .strictObject({
      [REQUIRED]: z.strictObject({ nodeSelectorTerms: z.array(nodeTerm) }).nullish(),
      [PREFERRED]: z.array(z.strictObject({ weight, preference: nodeTerm })).nullish(),
    })
    .nullish(),
  podAffinity: podRules,
  podAntiAffinity: podRules,
});
