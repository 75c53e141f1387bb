import type { Payload } from '@temporalio/common';

/** A payload in Temporal's JSON form, where bytes are base64. */
export interface JsonPayload {
  metadata?: Record<string, string> | null;
  data?: string | null;
}

function mapValues<From, To>(map: Record<string, From>, change: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(map).map(([name, value]) => [name, change(value)]));
}

export function toJson({ metadata, data }: Payload): JsonPayload {
  const text = (bytes: Uint8Array): string => Buffer.from(bytes).toString('base64');
  return { metadata: mapValues(metadata ?? {}, text), ...(data?.length ? { data: text(data) } : {}) };
}

export function fromJson({ metadata, data }: JsonPayload): Payload {
  const bytes = (text: string): Uint8Array => Buffer.from(text, 'base64');
  return { metadata: mapValues(metadata ?? {}, bytes), data: bytes(data ?? '') };
}
