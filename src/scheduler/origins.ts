import {
  Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Pair,
  parseAllDocuments,
  Scalar,
  YAMLMap,
  YAMLSeq,
} from 'yaml';
import type { SourceDocument } from '../manifests/documents.js';
import { isObject, type JsonObject, type Path } from '../model/json.js';

// Configurations are edited as plain objects. This file remembers where each object and key came from, so that a
// finding can name the line, and comments follow their keys into the output.

interface Spot {
  place: () => string;
  /** The key and the value as they were written. */
  key?: unknown;
  node?: unknown;
}

interface Origin extends Spot {
  members: Map<string | number, Spot>;
  document?: Document | undefined;
}

const origins = new WeakMap<object, Origin>();

/** Kubernetes reads YAML 1.1, in which `no` and `010` need quotes to be text. */
const YAML_1_1 = { version: '1.1', uniqueKeys: false } as const;

/** Remembers the lines of the documents that were read from `text`, and their comments. */
export function track(documents: SourceDocument[], text: string): void {
  const isJson = /^\s*\{\s*["}]/.test(text);
  const isEmpty = ({ contents }: Document): boolean => !contents || (isScalar(contents) && contents.value === null);
  const trees = isJson
    ? []
    : parseAllDocuments(text.replaceAll('\r\n', '\n'), YAML_1_1).filter((tree) => !isEmpty(tree));
  documents.forEach(({ value, locate }, index) => {
    const document = trees[index];
    const visit = (item: unknown, written: unknown, path: Path): void => {
      if (typeof item !== 'object' || item === null) return;
      const node = isAlias(written) && document ? written.resolve(document) : written;
      const members = new Map<string | number, Spot>();
      origins.set(item, { place: () => locate(path), node, members, document });
      for (const [key, member] of Array.isArray(item) ? item.entries() : Object.entries(item)) {
        const spot = { place: () => locate([...path, key]), ...writtenAt(node, key) };
        members.set(key, spot);
        visit(member, spot.node, [...path, key]);
      }
    };
    visit(value, document?.contents, []);
  });
}

/** The parser hands the comment above a first key to the map, where it would stay behind if the key moved. */
function giveCommentToFirstKey(map: YAMLMap): void {
  const first = map.items[0]?.key;
  if (map.flow || !map.commentBefore || !isNode(first) || first.commentBefore) return;
  [first.commentBefore, map.commentBefore] = [map.commentBefore, null];
}

function writtenAt(node: unknown, key: string | number): Omit<Spot, 'place'> {
  if (isSeq(node)) return { node: node.items[Number(key)] };
  const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && item.key.source === key) : undefined;
  if (isMap(pair?.value)) giveCommentToFirstKey(pair.value);
  return { key: pair?.key, node: pair?.value };
}

/** `file:line: `, or nothing for what was not read from a file. */
export function at(holder: object | undefined, key?: string | number): string {
  const origin = holder && origins.get(holder);
  const spot = (key === undefined ? undefined : origin?.members.get(key)) ?? origin;
  return spot ? `${spot.place()}: ` : '';
}

/** Sets `to[newKey]` to `from[key]`, with its line and its comments. */
export function copy(from: JsonObject, key: string, to: JsonObject, newKey = key): void {
  to[newKey] = from[key];
  const spot = origins.get(from)?.members.get(key);
  if (!spot) return;
  if (!origins.has(to)) origins.set(to, { place: spot.place, members: new Map() });
  origins.get(to)?.members.set(newKey, spot);
}

export function move(from: JsonObject, key: string, to: JsonObject, newKey = key): void {
  if (!(key in from) || (from === to && key === newKey)) return;
  copy(from, key, to, newKey);
  Reflect.deleteProperty(from, key);
}

function withComments<Built extends Scalar | YAMLMap | YAMLSeq>(built: Built, written: unknown): Built {
  if (!isNode(written)) return built;
  const { comment, commentBefore, spaceBefore } = written;
  return Object.assign(built, { comment, commentBefore, spaceBefore });
}

function buildScalar(value: unknown, written: unknown): Scalar {
  const scalar = withComments(new Scalar(value), written);
  if (typeof value === 'string' && isScalar(written) && typeof written.value === 'string') scalar.type = written.type;
  if (typeof value === 'string' && value.includes('\n')) scalar.type = 'BLOCK_LITERAL';
  return scalar;
}

function build(value: unknown, written: unknown): Scalar | YAMLMap | YAMLSeq {
  if (!isObject(value) && !Array.isArray(value)) return buildScalar(value, written);
  const origin = origins.get(value);
  const collection = Array.isArray(value) ? new YAMLSeq() : new YAMLMap();
  collection.items = Array.isArray(value)
    ? value.map((item, index) => build(item, isObject(item) ? undefined : origin?.members.get(index)?.node))
    : Object.entries(value).map(([key, member]) => {
        const spot = origin?.members.get(key);
        return new Pair(buildScalar(key, spot?.key), build(member, spot?.node));
      });
  const node = origin?.node;
  collection.flow = (isMap(node) || isSeq(node)) && node.flow === true && node.items.length > 0;
  return withComments(collection, node);
}

/** YAML, with the comments of every key that is still there. Aliases come out as copies. */
export function render(value: JsonObject): string {
  const document = new Document(null, YAML_1_1);
  const { comment = null, commentBefore = null } = origins.get(value)?.document ?? {};
  Object.assign(document, { contents: build(value, undefined), comment, commentBefore });
  return document.toString({ lineWidth: 0, directives: false });
}
