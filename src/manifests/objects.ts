import { invalidInput } from '../model/findings.js';
import { isObject, type JsonObject, valueAt } from '../model/json.js';
import { formatTarget } from '../model/target.js';
import { nearMatch } from '../model/wording.js';
import type { SourceDocument } from './documents.js';
import { faultAt } from './faults.js';
import { isTemplate, type Parameters, processTemplate } from './template.js';

export type ApiObject = JsonObject & { apiVersion: string; kind: string };

export interface SourceObject extends SourceDocument<ApiObject> {
  /** The generated Template parameters that went into it. */
  generated: string[];
}

export function nameOf(object: ApiObject): string {
  const name = valueAt(object, ['metadata', 'name']);
  return typeof name === 'string' ? name : '(no name)';
}

export function labelOf(object: ApiObject): string {
  return formatTarget({ kind: object.kind, name: nameOf(object) });
}

/** The Kubernetes objects in some documents, with Lists opened and Templates processed. */
export function objectsIn(documents: SourceDocument[], parameters: Parameters = new Map()): SourceObject[] {
  const declared = new Set<string>();

  const open = (document: SourceDocument, generated: string[]): SourceObject[] => {
    const { value, locate, findings } = document;
    if (!isObject(value))
      throw faultAt(locate([]), [], 'this is not a Kubernetes object', 'Give a map with apiVersion and kind.');
    const kind = textAt(document, 'kind');
    if (kind === 'List' || (kind.endsWith('List') && 'items' in value)) {
      const items = value.items === null ? [] : value.items;
      if (!Array.isArray(items)) throw faultAt(locate(['items']), ['items'], 'expected a list', 'Correct it.');
      // The API server leaves these two out of the items of a DeploymentList and its like.
      const implied = kind === 'List' ? {} : { apiVersion: value.apiVersion, kind: kind.slice(0, -'List'.length) };
      return items.flatMap((item: unknown, index) => {
        const whole = isObject(item) ? { ...implied, ...item } : item;
        return open({ value: whole, locate: (path) => locate(['items', index, ...path]), findings }, generated);
      });
    }
    const object = { ...value, apiVersion: textAt(document, 'apiVersion'), kind };
    if (!isTemplate(object)) return [{ value: object, locate, findings, generated }];

    const processed = processTemplate(document, parameters);
    for (const name of processed.declared) declared.add(name);
    for (const item of processed.objects) item.findings = [...findings, ...item.findings];
    return processed.objects.flatMap((item) =>
      // A Template that a Template makes is one of its objects, and is not processed.
      isObject(item.value) && isTemplate(item.value) ? [item as SourceObject] : open(item, item.generated),
    );
  };

  const objects = documents.flatMap((document) => open(document, []));
  checkKnown(parameters, [...declared]);
  return objects;
}

function textAt({ value, locate }: SourceDocument, field: string): string {
  const text = valueAt(value, [field]);
  if (typeof text === 'string' && text !== '') return text;
  const message = `${field} is ${text === undefined ? 'missing' : 'not a name'}`;
  throw faultAt(locate([field]), [], message, 'Every Kubernetes object has an apiVersion and a kind.');
}

function checkKnown(parameters: Parameters, declared: string[]): void {
  const unknown = [...parameters.keys()].find((name) => !declared.includes(name));
  if (unknown === undefined) return;
  const meant = nearMatch(unknown, declared);
  throw invalidInput(
    `No Template in the files has a parameter ${unknown}.`,
    declared.length === 0
      ? 'Leave it out.'
      : `${meant ? `Did you mean ${meant}? ` : ''}The parameters are ${declared.join(', ')}.`,
  );
}
