import { error, type Finding, isError, warning } from '../model/findings.js';
import { formatPath, isObject, type JsonObject, type Path } from '../model/json.js';
import { nearMatch } from '../model/wording.js';
import { at, move } from './origins.js';

interface Leaf {
  expected: string;
  fits: (value: unknown) => boolean;
}

interface Mapping {
  /** `false` marks a key that only other versions have. */
  keys: Record<string, Shape | false>;
  required?: string[];
  /** The scheduler reads these keys in any letter case, and skips those that it does not know. */
  lenient?: boolean;
}

export type Shape = Leaf | Mapping | { items: Shape };

export const MOST_FAULTS = 20;

const leaf = (expected: string, fits: Leaf['fits']): Leaf => ({ expected, fits });

export const TEXT = leaf('text', (value) => typeof value === 'string');
export const SWITCH = leaf('true or false', (value) => typeof value === 'boolean');
export const NUMBER = leaf('a number', (value) => typeof value === 'number');
export const ANY_MAP = leaf('a map', isObject);
export const DURATION = leaf(
  'a duration such as 30s',
  (value) => typeof value === 'string' && /^[-+]?(0|((\d+(\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h))+)$/.test(value),
);
export const whole = (least = -(2 ** 31), most = 2 ** 31 - 1): Leaf =>
  leaf(
    `a whole number${least < 0 ? '' : most < 2 ** 31 - 1 ? ` from ${least} to ${most}` : ` of ${least} or more`}`,
    (value) => Number.isInteger(value) && Number(value) >= least && Number(value) <= most,
  );
export const oneOf = (...words: string[]): Leaf =>
  leaf(`one of ${words.join(', ')}`, (value) => words.includes(value as string));

/** Checks a value, and takes out the keys that the scheduler would not see. No value is quoted: some are secrets. */
export function checkShape(root: JsonObject, rootShape: Shape, reader: string, rootPath: Path = []): Finding[] {
  const findings: Finding[] = [];

  const visit = (value: unknown, shape: Shape, path: Path, place: () => string): void => {
    const expect = (what: string): void => {
      findings.push(error('InvalidInput', `${place()}${formatPath(path)} must be ${what}.`, `${reader} refuses it.`));
    };
    if ('fits' in shape) {
      if (!shape.fits(value)) expect(shape.expected);
    } else if ('items' in shape) {
      if (!Array.isArray(value)) expect('a list');
      else value.forEach((item, index) => visit(item, shape.items, [...path, index], () => at(value, index)));
    } else if (!isObject(value)) expect('a map');
    else {
      const faults = findings.length;
      for (const key of Object.keys(value))
        if (findings.filter(isError).length < MOST_FAULTS) visitKey(value, key, shape, path);
      // A misspelt key explains a missing one.
      const missing = findings.length === faults && shape.required?.find((key) => !value[key]);
      if (missing) expect(`given a ${missing}`);
    }
  };

  const visitKey = (holder: JsonObject, written: string, { keys, lenient }: Mapping, path: Path): void => {
    const known = Object.keys(keys).filter((name) => keys[name]);
    const key = (lenient && known.find((name) => name.toLowerCase() === written.toLowerCase())) || written;
    move(holder, written, holder, key);
    const shape = known.includes(key) && keys[key];
    if (shape && holder[key] !== null) return visit(holder[key], shape, [...path, key], () => at(holder, key));
    if (!shape) {
      const where = `${at(holder, key)}${formatPath([...path, key.slice(0, 60)])}`;
      const meant = nearMatch(key, known);
      const remedy = meant ? `Did you mean ${meant}?` : 'Remove it, or check its indentation and the version.';
      findings.push(
        lenient && (!meant || Object.hasOwn(keys, key))
          ? warning('FieldDropped', `${where} is unknown to ${reader}, which skips it.`, 'Remove it.')
          : error('InvalidInput', `${where} is not a key that ${reader} has.`, remedy),
      );
    }
    Reflect.deleteProperty(holder, key);
  };

  visit(root, rootShape, rootPath, () => at(root));
  return findings;
}
