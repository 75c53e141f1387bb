import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { z } from 'zod';
import { readDocuments } from '../../manifests/documents.js';
import { faultAt } from '../../manifests/faults.js';
import { invalidInput, type Problem, problem } from '../../model/findings.js';
import type { Path } from '../../model/json.js';

/** A cluster, user or context of one file. */
export interface Entry {
  kind: 'cluster' | 'user' | 'context';
  name: string;
  file: string;
  /** The whole file, as the client library reads it. */
  config: KubeConfig;
  /** For the fields that the library drops, or does not check. */
  read<Fields>(schema: z.ZodType<Fields>): Fields;
  fault(message: string, remedy: string): Problem;
}

const list = z.array(z.looseObject({ name: z.string().nullish() })).nullish();
const fileSchema = z.object({
  kind: z.literal(['Config', '']).nullish(),
  'current-context': z.string().nullish(),
  clusters: list,
  users: list,
  contexts: list,
});

/** Gives `undefined` if the file does not exist. The library's own YAML errors would quote the lines around a token. */
export function readKubeconfigFile(file: string): { currentContext: string; entries: Entry[] } | undefined {
  const bytes = bytesOf(file);
  if (!bytes) return undefined;
  const [document] = readDocuments(bytes, file);
  if (!document) return { currentContext: '', entries: [] };
  const parse = <Value>(schema: z.ZodType<Value>, value: unknown, at: Path): Value => {
    const { data, error } = schema.safeParse(value);
    if (!error) return data;
    const { path = [], message = '' } = error.issues[0] ?? {};
    const whole = [...at, ...path];
    throw faultAt(document.locate(whole), whole, `this is not valid in a kubeconfig (${message})`, 'Correct it.');
  };
  const data = parse(fileSchema, document.value, []);
  const config = new KubeConfig();
  try {
    config.loadFromString(JSON.stringify(data), { onInvalidEntry: 'filter' });
    config.makePathsAbsolute(dirname(resolve(file)));
  } catch {
    throw invalidInput(`${file}: the path of a certificate or a key is not text.`, 'Correct it.');
  }

  const entries = (['cluster', 'user', 'context'] as const).flatMap((kind) =>
    (data[`${kind}s`] ?? []).map((item, index, all): Entry => {
      const [name, at] = [item.name ?? '', [`${kind}s`, index]];
      if (all.findIndex((other) => other.name === item.name) < index)
        throw faultAt(document.locate(at), [`${kind}s`], `the name "${name}" is used twice`, 'Rename or remove one.');
      const read: Entry['read'] = (schema) => parse(schema, item[kind] ?? {}, [...at, kind]);
      const fault: Entry['fault'] = (message, remedy) =>
        invalidInput(`${document.locate(at)}: ${kind} "${name}": ${message}.`, remedy);
      return { kind, name, file: resolve(file), config, read, fault };
    }),
  );
  return { currentContext: config.currentContext, entries };
}

function bytesOf(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch (thrown) {
    const { code = '' } = thrown as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw problem('ClusterUnreachable', `Cannot read the kubeconfig ${file}: ${code}.`, 'Name a file you may read.');
  }
}
