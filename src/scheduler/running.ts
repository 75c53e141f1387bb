import { parseDocument } from 'yaml';
import { isObject, type JsonObject, parseJson, valueAt } from '../model/json.js';

/** What a scheduler says of itself as it starts. */
export interface StartOfLog {
  /** Its effective configuration, from `-v=2` on. */
  dump?: string;
  /** Such as `1.23`. */
  version?: string;
}

const HEADER = String.raw`^[IWEF]\d{4} [\d:.]+ +\d+ [^\]\n]+\] `;
const RECORD_START = new RegExp(`(?=${HEADER}|^\\{"ts":)`, 'm');
const USING = 'Using component config';
const VERSION = /^"?Starting Kubernetes Scheduler\b.*?\bv(1\.\d+)\./;

/** The framings of 1.20 and 1.21, and of 1.23. */
const PLAIN = /^Using component config:\n([^]+)/;
const BANNER =
  /^Using component config\n-+Configuration File Contents Start Here-+ ?\n([^]+?)\n-+Configuration File Contents End/;
/** Those of 1.22, and of 1.24 and later. */
const QUOTED = /^"Using component config" config=("(?:[^"\\]|\\.)*")/;
const INDENTED = /^"Using component config" config=<\n((?:\t.*\n)+) >/;

export function parseLog(log: string): StartOfLog {
  const messages = log.split(RECORD_START).map(messageIn);
  // A configuration counts only if a record follows it. Otherwise it may have been cut off.
  const said = messages.slice(0, -1).find((message) => message.replace(/^"/, '').startsWith(USING));
  return {
    dump: said === undefined ? undefined : unframe(said),
    version: messages.map((message) => VERSION.exec(message)?.[1]).find(Boolean),
  };
}

/** A record of `--logging-format=json` is put as the text format would have it. */
function messageIn(record: string): string {
  if (!record.startsWith('{')) return record.replace(new RegExp(HEADER), '');
  const fields = parseJson(record.split('\n', 1)[0]);
  if (!isObject(fields) || typeof fields.msg !== 'string') return '';
  const key = ['config', 'version'].find((name) => typeof fields[name] === 'string');
  return key ? `"${fields.msg}" ${key}=${JSON.stringify(fields[key])}` : fields.msg;
}

function unframe(message: string): string | undefined {
  const quoted = parseJson(QUOTED.exec(message)?.[1]);
  if (typeof quoted === 'string') return quoted;
  return INDENTED.exec(message)?.[1]?.replace(/^\t/gm, '') ?? (PLAIN.exec(message) ?? BANNER.exec(message))?.[1];
}

/** Gives `undefined` for text that is not YAML. The parser's error is dropped, since it would quote the text. */
export function parseYaml(text: string): unknown {
  const document = parseDocument(text);
  return document.errors.length > 0 ? undefined : document.toJS();
}

export function parseDump(text: string): JsonObject | undefined {
  const dump = parseYaml(text);
  return isObject(dump) && Array.isArray(dump.profiles) ? dump : undefined;
}

/**
 * The plugins of a `/configz` answer, in the form of a logged configuration. The answer has Go's names for fields.
 * Gives nothing for 1.18, whose answer leaves out the default plugins.
 */
export function dumpOfConfigz(body: string): JsonObject | undefined {
  const config = valueAt(parseJson(body), ['componentconfig']);
  if (!isObject(config) || !Array.isArray(config.Profiles) || 'DisablePreemption' in config) return undefined;
  return {
    // The answer names its API version only from 1.22 on.
    apiVersion: config.apiVersion ?? 'kubescheduler.config.k8s.io/v1beta1',
    kind: 'KubeSchedulerConfiguration',
    profiles: config.Profiles.map((profile) => ({
      schedulerName: valueAt(profile, ['SchedulerName']),
      plugins: withFileNames(valueAt(profile, ['Plugins'])),
    })),
  };
}

function withFileNames(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withFileNames);
  if (!isObject(value)) return value;
  const renamed: JsonObject = {};
  for (const [key, inner] of Object.entries(value)) {
    if (inner !== null) renamed[key.charAt(0).toLowerCase() + key.slice(1)] = withFileNames(inner);
  }
  return renamed;
}
