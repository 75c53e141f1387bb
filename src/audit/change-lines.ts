export interface ChangeLine {
  action: string;
  object: string;
  /** Unless it is the release's own. */
  namespace?: string;
  paths?: string;
}

/** Reads a line of a release's `change.fields`, such as `update configmap/settings in shop: data.mode`. */
export function readChangeLine(line: string): ChangeLine | undefined {
  const [, action, object, namespace, paths] = /^([a-z ]+) (\S+?\/\S+?)(?: in ([\w-]+))?(?:: (.*))?$/s.exec(line) ?? [];
  return action && object ? { action, object, namespace, paths } : undefined;
}
