import { createSecretKey } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { textOf } from '../../manifests/documents.js';
import { faultAt } from '../../manifests/faults.js';
import { invalidInput } from '../../model/findings.js';
import { KEY_ID } from './key-fault.js';
import { type Key, Keyring } from './keyring.js';

export interface KeyOptions {
  keyFile?: string;
}

const REMEDY = 'Write each key as a line "ID: KEY", where KEY comes from: openssl rand -base64 32';
const LINE = /^(?<id>[^\s:=]+)\s*[:=\s]\s*(?<quote>["']?)(?<key>[^\s"']+)\k<quote>$/;
const KEY = /^[\w+/-]{43}=?$/;

/** The keys of `--key-file` or ROLLWARD_KEY_FILE. Without either, the keyring is empty. */
export function readKeyring({ keyFile = process.env.ROLLWARD_KEY_FILE }: KeyOptions): Keyring {
  if (keyFile === undefined) return new Keyring();
  const keys = parseKeys(readSecretFile(keyFile, 'the key file (--key-file or ROLLWARD_KEY_FILE)'), keyFile);
  if (keys.length === 0) throw invalidInput(`${keyFile} holds no key.`, REMEDY);
  return new Keyring(keys);
}

/** A failure does not repeat the path, since people put the secret itself in its place. */
export function readSecretFile(path: string, what: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (thrown) {
    const cause = path === '' ? 'its name is empty' : (thrown as NodeJS.ErrnoException).code;
    throw invalidInput(`Cannot read ${what}: ${cause ?? ''}.`, 'Give the path of a file that you may read.');
  }
  return textOf(bytes, path);
}

/** An error gives only the line's number, since any part of a bad line may be a key. */
function parseKeys(text: string, file: string): Key[] {
  const keys: Key[] = [];
  for (const [index, raw] of text.split(/\r\n|\r|\n/).entries()) {
    const line = raw.replace(/(^|\s)#.*/, '').trim();
    // The file looks like YAML, so people begin it as one.
    if (line === '' || line === '---') continue;
    const fault = (message: string, remedy = REMEDY): Error => faultAt(`${file}:${index + 1}`, [], message, remedy);
    const { id, key } = LINE.exec(line)?.groups ?? {};
    if (id === undefined || key === undefined) throw fault('expected an id and then a key');
    if (!KEY_ID.test(id)) throw fault('an id has up to 32 letters, digits, ".", "_" and "-"');
    if (!KEY.test(key)) throw fault('the key is not 32 bytes in base64, which is 44 characters');
    if (keys.some((other) => other.id === id)) throw fault('an earlier line has this id', 'Give each key its own id.');
    keys.push({ id, secret: createSecretKey(Buffer.from(key, 'base64')) });
  }
  return keys;
}
