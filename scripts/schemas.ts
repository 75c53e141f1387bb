// Writes the JSON Schemas of the inputs. A test says when they are out of date.
import { mkdirSync, writeFileSync } from 'node:fs';
import { jsonSchemas } from '../src/client/inputs.js';

mkdirSync('schemas', { recursive: true });
for (const [file, schema] of Object.entries(jsonSchemas())) writeFileSync(`schemas/${file}`, JSON.stringify(schema));
