import { readFileSync } from 'node:fs';
import { dirname, resolve, sep } from 'node:path';
import { z } from 'zod';
import { faultAt, readDocuments } from '../../manifests/documents.js';
import { problem } from '../../model/findings.js';

/** kubectl writes `null` and `""` for what is not set. */
function optional<Schema extends z.ZodType>(schema: Schema): z.ZodPreprocess<z.ZodOptional<Schema>> {
  return z.preprocess((value) => (value === null || value === '' ? undefined : value), schema.optional());
}

const text = optional(z.string());
const flag = optional(z.boolean());
const texts = optional(z.array(z.string()));

const clusterSchema = z.object({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': flag,
  'tls-server-name': text,
  'proxy-url': text,
  extensions: optional(z.array(z.object({ name: text, extension: z.unknown().optional() }))),
});

const execSchema = z.object({
  apiVersion: text,
  command: text,
  args: texts,
  env: optional(z.array(z.object({ name: z.string(), value: text }))),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text,
});

const userSchema = z.object({
  token: text,
  tokenFile: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': texts,
  'as-user-extra': optional(z.record(z.string(), z.array(z.string()))),
  exec: optional(execSchema),
  'auth-provider': optional(z.object({ name: text, config: optional(z.object({ 'id-token': text })) })),
});

const contextSchema = z.object({ cluster: text, user: text });

const fileSchema = z.object({
  kind: optional(z.literal('Config')),
  'current-context': text,
  clusters: optional(z.array(z.object({ name: text, cluster: optional(clusterSchema) }))),
  users: optional(z.array(z.object({ name: text, user: optional(userSchema) }))),
  contexts: optional(z.array(z.object({ name: text, context: optional(contextSchema) }))),
});

export type Cluster = z.output<typeof clusterSchema>;
export type User = z.output<typeof userSchema>;
export type Exec = z.output<typeof execSchema>;

export interface Entry<Value> {
  name: string;
  value: Value;
  /** As `file:line`. */
  place: string;
}

export interface KubeconfigFile {
  currentContext?: string;
  clusters: Entry<Cluster>[];
  users: Entry<User>[];
  contexts: Entry<z.output<typeof contextSchema>>[];
}

/** One file, with its paths made absolute. Gives `undefined` if it does not exist. */
export function readKubeconfigFile(file: string): KubeconfigFile | undefined {
  const bytes = bytesOf(file);
  if (!bytes) return undefined;
  const [document] = readDocuments(bytes, file);
  if (!document) return { clusters: [], users: [], contexts: [] };
  const { data, error } = fileSchema.safeParse(document.value);
  if (error) {
    // The value is never quoted, since it may be a credential.
    const { path = [], message = '' } = error.issues[0] ?? {};
    throw faultAt(document.locate(path), path, `this is not valid in a kubeconfig (${message})`, 'Correct it.');
  }

  const entries = <Item extends { name?: string }, Value>(
    list: string,
    items: Item[] | undefined,
    valueOf: (item: Item) => Value,
  ): Entry<Value>[] =>
    (items ?? []).map((item, index, all) => {
      const place = document.locate([list, index]);
      if (all.findIndex(({ name }) => name === item.name) < index)
        throw faultAt(place, [list], `the name "${item.name ?? ''}" is used twice`, 'Rename or remove one.');
      return { name: item.name ?? '', value: valueOf(item), place };
    });
  const beside = (path: string | undefined): string | undefined => path && resolve(dirname(file), path);
  return {
    currentContext: data['current-context'],
    clusters: entries('clusters', data.clusters, ({ cluster }) => ({
      ...cluster,
      'certificate-authority': beside(cluster?.['certificate-authority']),
    })),
    users: entries('users', data.users, ({ user: { exec, ...user } = {} }) => ({
      ...user,
      tokenFile: beside(user.tokenFile),
      'client-certificate': beside(user['client-certificate']),
      'client-key': beside(user['client-key']),
      // A bare name is looked for on PATH.
      exec: exec?.command?.includes(sep) ? { ...exec, command: beside(exec.command) } : exec,
    })),
    contexts: entries('contexts', data.contexts, ({ context }) => context ?? {}),
  };
}

function bytesOf(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch (thrown) {
    const { code = '' } = thrown as NodeJS.ErrnoException;
    if (code === 'ENOENT') return undefined;
    throw problem(
      'ClusterUnreachable',
      `Cannot read the kubeconfig ${file}: ${code}.`,
      'Name a file that you may read.',
    );
  }
}
