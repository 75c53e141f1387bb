import { type Finding, type FindingCode, info, type Problem, warning } from '../../model/findings.js';
import { formatPath, isObject, type Path } from '../../model/json.js';
import { faultAt } from '../faults.js';
import { type ApiObject, labelOf, type SourceObject } from '../objects.js';

/** An object in the course of its conversion, with a finding for each change. The source is never altered. */
export class Draft {
  object: ApiObject;
  readonly findings: Finding[] = [];
  readonly #label: string;
  readonly #locate: SourceObject['locate'];

  constructor({ value, locate }: SourceObject) {
    this.object = value;
    this.#label = labelOf(value);
    this.#locate = locate;
  }

  /** Such as `apps/v1 Deployment`. */
  get form(): string {
    return `${this.object.apiVersion} ${this.object.kind}`;
  }

  /** As to the API server, null is the same as absent. */
  get(path: Path): unknown {
    return path.reduce<unknown>((value, key) => child(value, key), this.object) ?? undefined;
  }

  keys(path: Path): string[] {
    const value = this.get(path);
    return isObject(value) ? Object.keys(value) : [];
  }

  /** The path of each item of the list at `path`. */
  items(path: Path): Path[] {
    const list = this.get(path) ?? [];
    if (!Array.isArray(list)) throw this.fault(path, 'expected a list', 'Correct it.');
    return list.map((_, index) => [...path, index]);
  }

  /** `undefined` removes the field. */
  set(path: Path, value: unknown): void {
    const write = (parent: unknown, depth: number): unknown => {
      const key = path[depth];
      if (key === undefined) return value;
      if (Array.isArray(parent) && typeof key === 'number') return parent.with(key, write(parent[key], depth + 1));
      if (parent !== undefined && parent !== null && !isObject(parent))
        throw this.fault(path.slice(0, depth), 'expected a map', 'Correct it.');
      const entries = Object.entries({ ...parent, [key]: write(child(parent, key), depth + 1) });
      return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
    };
    if (value !== undefined || this.keys(path.slice(0, -1)).includes(String(path.at(-1))))
      this.object = write(this.object, 0) as ApiObject;
  }

  /** Removes a field, and the map that held it if that is then empty. */
  prune(path: Path): void {
    this.set(path, undefined);
    if (this.keys(path.slice(0, -1)).length === 0) this.set(path.slice(0, -1), undefined);
  }

  /** Writes out a default, unless the field is given. */
  fill(path: Path, value: string | number, version: string): void {
    if (this.get(path) !== undefined) return;
    this.set(path, value);
    this.note(`${formatPath(path)} is set to ${value}, the default of ${version}`);
  }

  moveTo(apiVersion: string): void {
    if (apiVersion === this.object.apiVersion) return;
    this.note(`apiVersion ${this.object.apiVersion} becomes ${apiVersion}`);
    this.set(['apiVersion'], apiVersion);
  }

  note(message: string): void {
    this.findings.push(info('Converted', `${this.#label}: ${message}.`));
  }

  warn(code: FindingCode, path: Path, message: string, remedy: string): void {
    const text = `${this.#label}: ${formatPath(path)} ${message}.`;
    this.findings.push(warning(code, text, remedy, [`At ${this.#locate(path)}`]));
  }

  placeOf(path: Path): string {
    return `${this.#locate(path)}: ${this.#label}`;
  }

  fault(path: Path, message: string, remedy: string): Problem {
    return faultAt(this.placeOf(path), path, message, remedy);
  }
}

function child(parent: unknown, key: PropertyKey): unknown {
  return typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
    ? (parent as Record<PropertyKey, unknown>)[key]
    : undefined;
}
