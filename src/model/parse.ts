import { z } from 'zod';
import { error, type Finding, Problem } from './findings.js';
import { formatPath, isObject, type Path } from './json.js';
import { nearMatch } from './wording.js';

/** The fields whose values are never quoted: a manifest, an env, and all about a server in the worker's configuration. */
const MAY_BE_SECRET = /^(The input|manifest$|manifests\b|notifications\b|prometheus\b)|\.env/;

/** Checks a workflow's input. Throws a `Problem` that names each faulty field. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, raw: unknown): z.output<Schema> {
  const parsed = schema.safeParse(raw, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new Problem(...parsed.error.issues.flatMap((issue) => explain(schema, issue)).slice(0, 20));
}

function explain(schema: z.ZodType, issue: z.core.$ZodIssue): Finding[] {
  if (issue.code === 'unrecognized_keys')
    return issue.keys.map((key) => explainUnknownField(fieldsAt(schema, issue.path), issue.path, key));
  const field = formatPath(issue.path) || 'The input';
  const quotable = !isObject(issue.input) && !Array.isArray(issue.input) && !MAY_BE_SECRET.test(field);
  const quote = quotable && issue.input !== undefined ? `: ${JSON.stringify(issue.input).slice(0, 80)}` : '';
  const fault = issue.input === undefined ? 'is missing' : 'is not valid';
  return [error('InvalidInput', `${field}${quote} ${fault}.`, `Give ${issue.message}.`)];
}

function explainUnknownField(known: string[], parent: Path, field: string): Finding {
  const meant = nearMatch(field, known);
  const remedy = meant ? `Did you mean ${meant}?` : `The fields are ${known.join(', ')}.`;
  // A missing space or an unquoted comma makes a field of a value, as in `{url:https://…}`.
  const shown = MAY_BE_SECRET.test(formatPath(parent)) ? field.replace(/[^\w-].*/s, '…') : field;
  return error('InvalidInput', `Unknown field "${formatPath([...parent, shown.slice(0, 80)])}".`, remedy);
}

function fieldsAt(schema: unknown, path: Path): string[] {
  if (schema instanceof z.ZodOptional) return fieldsAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, path.slice(1));
  if (schema instanceof z.ZodRecord) return fieldsAt(schema.valueType, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  const [key, ...rest] = path;
  return key === undefined ? Object.keys(schema.shape) : fieldsAt(schema.shape[String(key)], rest);
}
