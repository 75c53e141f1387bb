import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import type { KubeApi } from '../kubernetes/api.js';
import type { Container, Pod } from '../model/kubernetes.js';
import { read, type Volume } from './supplies.js';

/** Where a path of the container is on this machine. It cannot lead out of `root`. */
export function under(root: string, path: string): string {
  return join(root, posix.resolve('/', path));
}

export async function writeUnder(root: string, path: string, content: string | Buffer): Promise<string> {
  const file = under(root, path);
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content, { mode: 0o600 });
  return file;
}

/** The files that ConfigMaps give a container, by their paths in it. */
export async function mountedFiles(api: KubeApi, pod: Pod, container: Container): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  for (const { name, mountPath, subPath = '' } of container.volumeMounts ?? []) {
    const volume = pod.spec?.volumes?.find((candidate) => candidate.name === name);
    for (const [path, content] of volume ? await filesOf(api, pod, volume) : []) {
      const relative = posix.relative(`/${subPath}`, `/${path}`);
      if (!relative.startsWith('..')) files.set(posix.resolve('/', mountPath, relative), content);
    }
  }
  return files;
}

async function filesOf(api: KubeApi, pod: Pod, volume: Volume): Promise<[string, Buffer][]> {
  const sources = [volume, ...(volume.projected?.sources ?? [])].flatMap(({ configMap }) => configMap ?? []);
  const files: [string, Buffer][] = [];
  for (const { name, items } of sources) {
    const { data = {}, binaryData = {} } = (await read(api, pod, 'configmap', name)) ?? {};
    const contents = new Map([
      ...Object.entries(data).map(([key, text]) => [key, Buffer.from(text)] as const),
      ...Object.entries(binaryData).map(([key, text]) => [key, Buffer.from(text, 'base64')] as const),
    ]);
    for (const { key, path } of items ?? [...contents.keys()].map((key) => ({ key, path: key }))) {
      const content = contents.get(key);
      if (content) files.push([path, content]);
    }
  }
  return files;
}
