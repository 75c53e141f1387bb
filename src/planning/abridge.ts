import type { ChangeSummary } from '../model/plan.js';

/** The first few images and fields of a change. `more` counts those that were left out. */
export function abridge(
  { images, fields }: ChangeSummary,
  most: { changes: number; characters: number },
): ChangeSummary & { more: number } {
  const kept = {
    images: images.slice(0, most.changes),
    fields: fields.slice(0, most.changes).map((field) => field.slice(0, most.characters)),
  };
  return { ...kept, more: images.length + fields.length - kept.images.length - kept.fields.length };
}
