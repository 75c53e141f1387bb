import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { z } from 'zod';
import { jsonSchemas } from '../../src/client/inputs.js';

const committed = (file: string) => JSON.parse(readFileSync(`schemas/${file}`, 'utf8'));

test.for(Object.entries(jsonSchemas()))('schemas/%s is up to date, or else run npm run schemas', ([file, schema]) => {
  expect(committed(file)).toEqual(schema);
});

test.for([
  ['rollout.json', 'canary.yaml'],
  ['pipeline.json', 'pipeline.yaml'],
] as const)('%s takes examples/%s, and no unknown field', ([file, example]) => {
  const schema = z.fromJSONSchema(committed(file));
  const input = parse(readFileSync(`examples/${example}`, 'utf8'));
  expect(schema.safeParse(input).error).toBeUndefined();
  expect(schema.safeParse({ ...input, imgae: 'web:v2' }).success).toBe(false);
});
