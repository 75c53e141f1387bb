import { createHmac } from 'node:crypto';
import { parseDocuments } from '../manifests/documents.js';
import { eventsOf } from '../manifests/helm-hooks.js';
import { objectsIn, type SourceObject } from '../manifests/objects.js';
import type { ReleaseObjects } from '../manifests/release-objects.js';
import { Allowance } from '../manifests/allowance.js';
import { digest } from '../model/digest.js';
import type { HelmRecord } from './helm-record.js';

/** A stored format: the objects of one revision, with its hooks. */
export interface Content extends Omit<ReleaseObjects, 'findings'> {
  version: 1;
  /** Of the digest that Temporal gets. A release keeps its first, so that the same request is known again. */
  salt: string;
  chart?: Chart;
}

export interface Chart {
  record: HelmRecord;
  /** The latest of Helm's revisions when it was rendered, or 0. Absent in a revision that is being restored. */
  after?: number;
  /** The first so many objects are from `crds/`. They are created if they are missing, and belong to no release. */
  crds?: number;
  noHooks?: boolean;
  takeOwnership?: boolean;
}

/** Equal for two revisions that have the same objects, and the same chart and values. It stays in the cluster. */
export function fingerprintOf({ objects, updatePercents, chart }: Omit<Content, 'version' | 'salt'>): string {
  return chart ? fingerprintOfRecord(chart.record) : digest([objects, updatePercents]);
}

/** Hooks often have random names, so they count by their templates, and not by what those render. */
export function fingerprintOfRecord({ manifest, hooks, config, chart }: HelmRecord): string {
  const templates = chart?.templates?.filter(({ name }) => hooks?.some(({ path }) => path.endsWith(`/${name}`)));
  return digest([manifest, templates ?? [], config ?? {}, chart?.metadata, chart?.values]);
}

export function saltedDigest(content: Content): string {
  const { noHooks, takeOwnership } = content.chart ?? {};
  const meaning = JSON.stringify([content.objects, fingerprintOf(content), noHooks, takeOwnership]);
  return digest(createHmac('sha256', content.salt).update(meaning).digest('hex'));
}

/** What a chart has rendered. Each object is placed by its template, and by its line in what that gave. */
export function renderedObjects(text: string, allowance = new Allowance()): SourceObject[] {
  return text.split(/^---\n(?=# Source: )/m).flatMap((piece) => {
    const [, file = 'the chart'] = /^# Source: (.*)/.exec(piece) ?? [];
    return objectsIn(parseDocuments(piece.replace(/^# Source: .*\n/, ''), `${file} (rendered)`, allowance, true));
  });
}

export function objectsOfRecord({ manifest = '', hooks }: HelmRecord): SourceObject[] {
  const allowance = new Allowance();
  const ofHooks = (hooks ?? []).flatMap((hook) =>
    renderedObjects(`# Source: ${hook.path}\n${hook.manifest}`, allowance),
  );
  // A test may have only a generated name, and no release runs one.
  const isRun = ({ value }: SourceObject): boolean =>
    eventsOf(value).some((event) => /install|upgrade|rollback/.test(event));
  return [...renderedObjects(manifest, allowance), ...ofHooks.filter(isRun)];
}
