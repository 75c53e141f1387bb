import { DEFAULT_SCHEMA, dump, FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';
import { plainScalar } from './scalars.js';

const STANDARD = 'tag:yaml.org,2002:';
/** No text of a file starts like this, since YAML forbids the character. */
const MERGE = '\0<<';

export function isMergeKey(key: string): boolean {
  return key.startsWith(MERGE);
}

const typed = (tag: string, ...accepted: string[]): Type =>
  new Type(STANDARD + tag, {
    kind: 'scalar',
    resolve: (text: string | null) => accepted.includes(typeof plainScalar(text ?? '')),
    construct: (text: string | null) => plainScalar(text ?? ''),
  });

const TAGGED = [
  typed('int', 'number'),
  typed('float', 'number'),
  typed('bool', 'boolean'),
  typed('null', 'object'),
  new Type(`${STANDARD}binary`, {
    kind: 'scalar',
    resolve: (text: string | null) => /^[\w+/=\s]*$/.test(text ?? ''),
    construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
  }),
  // kubectl reads past any other tag.
  ...(['scalar', 'sequence', 'mapping'] as const).map(
    (kind) => new Type('', { kind, multi: true, construct: (value: unknown) => value ?? '' }),
  ),
];

/** kubectl's types. Each `<<` becomes a key of its own, because the library would merge in another order. */
export function readingSchema(): Schema {
  let merges = 0;
  const plain = new Type('!plain', {
    kind: 'scalar',
    construct: (text: string) => (text === '<<' ? `${MERGE}${merges++}` : plainScalar(text)),
  });
  return FAILSAFE_SCHEMA.extend({ implicit: [plain], explicit: TAGGED });
}

/** Quotes what either kubectl or a stock YAML reader would take for something other than text. */
const WRITING_SCHEMA = DEFAULT_SCHEMA.extend({
  implicit: [new Type('!plain', { kind: 'scalar', resolve: (text: string) => plainScalar(text) !== text })],
});

export function writeYaml(values: unknown[]): string {
  return values.map((value) => dump(value, { schema: WRITING_SCHEMA, noRefs: true, lineWidth: -1 })).join('---\n');
}
