/** The merge patch that turns one into the other. */
function changesBetween(before: any, after: any): unknown {
  if (typeof before !== 'object' || typeof after !== 'object') return after ?? null;
  const differs = (key: string) => JSON.stringify(before[key]) !== JSON.stringify(after[key]);
  const keys = Object.keys({ ...before, ...after }).filter(differs);
  return Object.fromEntries(keys.map((key) => [key, changesBetween(before[key], after[key])]));
}

/** The text of `src/scheduler/measured.ts`. */
export function sourceOf(releases: string[], binaries: Record<string, any>, flags: object) {
  const measurements = Object.entries(binaries).flatMap(([version, { apis, ...locks }]) =>
    Object.entries<object>(apis).map(([api, plugins]) => ({
      name: `${version} ${api}`,
      found: { ...locks, ...plugins },
    })),
  );
  const rows = measurements.map(({ name, found }, index) => [
    name,
    changesBetween(measurements[index - 1]?.found ?? {}, found),
  ]);
  return `// Written by \`npm run scheduler-data\` from kube-scheduler ${releases[0]} to ${releases.at(-1)}. Do not edit.

/** Each binary under each API that it loads, as a merge patch over the entry before. \`dialect.ts\` has the shape. */
export const MEASUREMENTS: Record<string, object> = ${JSON.stringify(Object.fromEntries(rows))};

/** By the first and the last binary whose help lists them. */
export const FLAGS: Record<string, string> = ${JSON.stringify(flags, null, 2)};
`;
}
