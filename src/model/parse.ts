import { z } from 'zod';
import { error, type Finding, Problem } from './findings.js';
import { formatPath, isObject, type Path } from './json.js';
import { nearMatch } from './wording.js';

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
  // The value of a manifest or of an env may be a secret, so it is not quoted.
  const quotable = !isObject(issue.input) && !Array.isArray(issue.input) && !/^(The input|manifest$)|\.env/.test(field);
  const fault =
    issue.input === undefined
      ? ' is missing'
      : quotable
        ? `: ${JSON.stringify(issue.input).slice(0, 80)} is not valid`
        : ' is not valid';
  return [error('InvalidInput', `${field}${fault}.`, `Give ${issue.message}.`)];
}

function explainUnknownField(known: string[], parent: Path, field: string): Finding {
  const meant = nearMatch(field, known);
  const remedy = meant ? `Did you mean ${meant}?` : `The fields are ${known.join(', ')}.`;
  return error('InvalidInput', `Unknown field "${formatPath([...parent, field.slice(0, 80)])}".`, remedy);
}

function fieldsAt(schema: unknown, path: Path): string[] {
  if (schema instanceof z.ZodOptional) return fieldsAt(schema.unwrap(), path);
  if (schema instanceof z.ZodArray) return fieldsAt(schema.element, path.slice(1));
  if (!(schema instanceof z.ZodObject)) return [];
  const [key, ...rest] = path;
  return key === undefined ? Object.keys(schema.shape) : fieldsAt(schema.shape[String(key)], rest);
}
