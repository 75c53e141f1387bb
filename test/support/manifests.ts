import { convertObject, type Goal } from '../../src/manifests/convert/index.js';
import { readDocuments } from '../../src/manifests/documents.js';
import { objectsIn } from '../../src/manifests/objects.js';
import { Problem } from '../../src/model/findings.js';

export const documentsOf = (text: string | Buffer) => readDocuments(Buffer.from(text), 'f.yaml');
export const valuesOf = (text: string | Buffer): any[] => documentsOf(text).map(({ value }) => value);

export const objectsOf = (text: string, parameters: Record<string, string> = {}) =>
  objectsIn(documentsOf(text), new Map(Object.entries(parameters)));

export const fileOf = (...objects: object[]) => objects.map((object) => JSON.stringify(object, null, 1)).join('\n');

export function converted(object: object, goal?: Goal) {
  const result = convertObject(objectsOf(fileOf(object))[0]!, goal);
  const said = result.findings.map(({ code, message, remedy }) => `${code} ${message} ${remedy}`).join('\n');
  return { ...result, object: result.object as any, said };
}

/** The text of the `Problem` that `action` must throw. */
export function refusal(action: () => unknown) {
  try {
    action();
  } catch (thrown) {
    if (!(thrown instanceof Problem)) throw thrown;
    return thrown.findings.map(({ message, remedy }) => `${message} ${remedy}`).join('\n');
  }
  throw new Error('It was not refused.');
}

export function workload(
  apiVersion: string,
  kind: string,
  spec: object = {},
  pod: object = {},
  annotations?: object,
): any {
  const metadata = { labels: { app: 'web' }, ...(annotations && { annotations }) };
  const template = { metadata, spec: { containers: [{ name: 'app', image: 'web:v1' }], ...pod } };
  return { apiVersion, kind, metadata: { name: 'web' }, spec: { template, ...spec } };
}

export const config = (spec: object = {}, pod: object = {}) =>
  workload('apps.openshift.io/v1', 'DeploymentConfig', spec, pod);
