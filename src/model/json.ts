export type JsonObject = Record<string, unknown>;
export type Path = readonly PropertyKey[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `['spec', 'containers', 0, 'name']` reads `spec.containers[0].name`. */
export function formatPath(path: Path): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index > 0 ? '.' : ''}${String(key)}`))
    .join('');
}

export function valueAt(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), root);
}

/** Returns a copy of `root` with `value` at `path`. */
export function withValueAt<T>(root: T, [key, ...rest]: readonly string[], value: unknown): T {
  if (key === undefined) return value as T;
  const object: JsonObject = isObject(root) ? root : {};
  return { ...object, [key]: withValueAt(object[key], rest, value) } as T;
}

export function omit<T extends object>(object: T | undefined, ...keys: string[]): T {
  return Object.fromEntries(Object.entries(object ?? {}).filter(([key]) => !keys.includes(key))) as T;
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}

/** Node 20 has no `Map.groupBy`. */
export function groupBy<T, Key>(items: T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}

/** Gives `undefined` for text that is not JSON. The parser's error is dropped, since it quotes what may be a secret. */
export function parseJson(text = ''): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The maps in a list. Any other value gives none. */
export function listOf<T>(value: unknown): T[] {
  return Array.isArray(value) ? (value.filter(isObject) as T[]) : [];
}
