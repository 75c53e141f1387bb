import { dirname, isAbsolute, join } from 'node:path';
import { chooseWorkload } from '../../manifests/choose.js';
import type { SourceDocument } from '../../manifests/documents.js';
import type { SourceObject } from '../../manifests/objects.js';
import type { Finding } from '../../model/findings.js';
import { formatPath, isObject, type JsonObject, type Path } from '../../model/json.js';
import type { Locate } from '../../pipeline/faults.js';
import { readManifests } from './manifests.js';
import { reportingAt } from './read.js';

/** Puts the objects of the files that a document names in their place, and remembers where each came from. */
export class Inliner {
  readonly findings: Finding[];
  readonly #document: SourceDocument;
  readonly #folder: string;
  readonly #sources = new Map<string, Locate>();

  constructor(document: SourceDocument, file: string) {
    this.#document = document;
    this.#folder = dirname(file);
    this.findings = [...document.findings];
  }

  readonly locate: Locate = (path) => {
    for (let length = path.length; length > 0; length--) {
      const source = this.#sources.get(formatPath(path.slice(0, length)));
      if (source) return source(path.slice(length));
    }
    return this.#document.locate(path);
  };

  async pipeline(namespace: string | undefined): Promise<JsonObject> {
    const input = this.#document.value as JsonObject;
    const stages: unknown[] = Array.isArray(input.stages) ? input.stages : [];
    const defaults = { namespace: namespace ?? input.namespace };
    for (const [index, stage] of stages.entries()) {
      if (!isObject(stage)) continue;
      for (const type of ['apply', 'rollout', 'release'])
        await this.fields(stage[type], ['stages', index, type], defaults);
      const clusters: unknown[] = Array.isArray(stage.clusters) ? stage.clusters : [];
      const inherited = { ...defaults, ...(isObject(stage.rollout) && stage.rollout) };
      for (const [place, cluster] of clusters.entries())
        if (isObject(cluster)) await this.fields(cluster.with, ['stages', index, 'clusters', place, 'with'], inherited);
    }
    return input;
  }

  /** Changes a stage's input, or a `with`, in place. Whatever is not a path is left for the checks. */
  async fields(fields: unknown, path: Path, defaults: JsonObject = {}): Promise<void> {
    if (!isObject(fields)) return;
    if (typeof fields.manifest === 'string') {
      const objects = await this.#read(fields.manifest, [...path, 'manifest']);
      const { chosen, findings } = await reportingAt(this.#document.locate([...path, 'manifest']), () =>
        chooseWorkload(objects, { ...defaults, ...fields }),
      );
      this.findings.push(...findings);
      this.#sources.set(formatPath([...path, 'manifest']), chosen.locate);
      fields.manifest = chosen.value;
    }
    if (typeof fields.manifests === 'string' || Array.isArray(fields.manifests))
      fields.manifests = await this.#list([fields.manifests].flat(), [...path, 'manifests']);
  }

  async #list(entries: unknown[], path: Path): Promise<unknown[]> {
    const found: Pick<SourceDocument, 'value' | 'locate'>[] = [];
    for (const [index, value] of entries.entries()) {
      if (typeof value === 'string') found.push(...(await this.#read(value, [...path, index])));
      else found.push({ value, locate: (rest) => this.#document.locate([...path, index, ...rest]) });
    }
    for (const [index, { locate }] of found.entries()) this.#sources.set(formatPath([...path, index]), locate);
    return found.map(({ value }) => value);
  }

  async #read(name: string, path: Path): Promise<SourceObject[]> {
    const filename = [isAbsolute(name) ? name : join(this.#folder, name)];
    const read = await reportingAt(this.#document.locate(path), () => readManifests({ filename }));
    const { objects = [], findings = [] } = read ?? {};
    this.findings.push(...findings, ...objects.flatMap((object) => object.findings));
    return objects;
  }
}
