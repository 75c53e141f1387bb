import type { JsonObject } from '../model/json.js';
import { PHRASES } from './harmless.js';

export const MASK = '(masked)';

/** The remedies of the findings whose message is the API server's. Histories hold them, so none may leave this list. */
const FOR_THE_API_SERVER =
  /^(Check the worker's kubeconfig and network\.|Grant that permission|Raise the quota\.$|Change what the API server objects|Rollward tries each change first|Correct what the API server names)/;
/** Where the API server's words begin in a sentence that no such finding explains, as when they were cut short. */
const OPENING =
  /admission webhook "|failed calling webhook "|ValidatingAdmissionPolicy '|[A-Za-z.]{1,80} "[^"]{0,253}" is (invalid|forbidden)|cannot be handled as|(?<=The API server refused: )/;
const REFUSED_VALUE = /: (".{0,79}|-?[\d.]+) is not valid\./g;
/** A condition's reason is one word by convention, but a controller can put anything there. */
const FREE_REASON = /(its condition \w+ is \w* \()(?![A-Za-z]{1,64}\)\.( |$)).*/s;
const URL_IN_TEXT = /\b([a-z][a-z\d+.-]{0,30}:\/\/)([^\s/"'?#]*@)?([^\s/"'?#]*)([^\s"'?#]*)([?#][^\s"']*)?/gi;
const WORD = /[^\s"'`,;=()[\]{}\\]*[^\s"'`,;=()[\]{}\\.:]/g;
/** Words too short or plain to mask, since they would be found in any sentence. */
const COMMON = /^([A-Z]?[a-z]{1,11}|.{0,5})$/s;
const LONGEST_PHRASE = 200;

/** Of someone else's words, only the parts that are known to hold no value. */
export function harmlessParts(text: string): string {
  const gap = (between: string): string => between.replace(/[^\s:,].*?(?=[\s:,]*$)/s, MASK);
  let [result, from] = ['', 0];
  for (const { 0: phrase, index } of text.matchAll(PHRASES)) {
    result += gap(text.slice(from, index)) + phrase;
    from = index + phrase.length;
  }
  return result + gap(text.slice(from));
}

/** A path may be a secret too, as a webhook's is. One that a person cites as a reason is meant to be read. */
export function withoutCredentials(text: string, { keepPath = false } = {}): string {
  return text.replace(URL_IN_TEXT, (_, scheme: string, user?: string, host = '', path = '', query?: string) =>
    [
      scheme,
      user && `${MASK}@`,
      host,
      keepPath || String(path).length <= 1 ? path : `/${MASK}`,
      query && `?${MASK}`,
    ].join(''),
  );
}

/** What the sentences of one run may be quoting: the values that are masked in it, and what others have said. */
export class Quotations {
  readonly #words = new Set<string>();
  readonly #phrases = new Set<string>();
  readonly #names = new Set<string>();
  readonly #foreign = new Set<string>();
  readonly #seen = new Set<string>();

  noteValue(value: string): void {
    if (this.#seen.has(value) || value === MASK) return;
    this.#seen.add(value);
    for (const word of value.match(WORD) ?? []) if (!COMMON.test(word)) this.#words.add(word);
    if (/\S\s+\S/.test(value) && value.length > 10 && value.length <= LONGEST_PHRASE) this.#phrases.add(value);
  }

  /** A label often repeats the workload's name, which is no secret for that. */
  noteName(name: string): void {
    for (const part of [name, ...name.split(/[/:]/)]) this.#names.add(part);
  }

  noteForeign(text: string): void {
    if (text !== '') this.#foreign.add(text);
  }

  noteFinding({ message, remedy }: JsonObject): void {
    if (typeof message === 'string' && FOR_THE_API_SERVER.test(String(remedy))) this.noteForeign(message);
  }

  mask(sentence: string): string {
    const quoted = [...this.#foreign].filter((text) => sentence.includes(text)).sort((a, b) => b.length - a.length);
    let text = withoutCredentials(withoutForeign(sentence, quoted).replace(REFUSED_VALUE, `: ${MASK} is not valid.`));
    text = text.replace(FREE_REASON, `$1${MASK}).`);
    for (const phrase of this.#phrases) text = text.replaceAll(phrase, MASK);
    return text.replace(WORD, (word) => (this.#words.has(word) && !this.#names.has(word) ? MASK : word));
  }
}

function withoutForeign(text: string, [quoted, ...others]: string[]): string {
  if (quoted !== undefined) {
    const around = text.split(quoted).map((part) => withoutForeign(part, others));
    return around.join(harmlessParts(quoted));
  }
  const start = text.search(OPENING);
  return start < 0 ? text : text.slice(0, start) + harmlessParts(text.slice(start));
}
