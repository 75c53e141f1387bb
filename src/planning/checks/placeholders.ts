import { invalidInput } from '../../model/findings.js';
import { nearMatch } from '../../model/wording.js';

/** What a query or a URL can refer to. */
export interface Subject {
  namespace: string;
  workload: string;
  /** The names of the new version's pods. */
  pods: string[];
}

const NAMES = ['namespace', 'workload', 'pods'] as const;
const PLACEHOLDER = /\{\{([^{}]*)\}\}/g;
/** A comment, a string with the matching operator before it, or a placeholder that is in neither. */
const QUERY_PART = /#.*|(?:(=~|!~|!=|=)\s*)?("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|\{\{[^{}]*\}\}/g;

export function refersToPods(text: string): boolean {
  return /\{\{\s*pods\s*\}\}/.test(text);
}

function fill(text: string, spell: (name: keyof Subject) => string): string {
  return text.replace(PLACEHOLDER, (whole, inside: string) => {
    const name = NAMES.find((known) => known === inside.trim());
    if (name) return spell(name);
    const meant = nearMatch(inside.trim(), NAMES);
    throw invalidInput(
      `${whole.slice(0, 80)} is not a placeholder.`,
      meant ? `Did you mean {{${meant}}}?` : `They are ${NAMES.map((known) => `{{${known}}}`).join(', ')}.`,
    );
  });
}

export function fillUrl(url: string, subject: Subject): string {
  return fill(url, (name) => [subject[name]].flat().map(encodeURIComponent).join(','));
}

/** Each value is escaped for the place where it stands, so that it can only ever be text. */
export function fillQuery(query: string, subject: Subject): string {
  return query.replace(QUERY_PART, (part, operator: string | undefined, literal: string | undefined) => {
    if (part.startsWith('#')) return part;
    return fill(part, (name) => {
      if (literal === undefined)
        throw invalidInput(`${part} stands outside a string.`, `Put it in quotes, as in label=~"${part}".`);
      return inString(literal.charAt(0), asOperand(operator, name, subject));
    });
  });
}

function asOperand(operator: string | undefined, name: keyof Subject, subject: Subject): string {
  const isRegex = operator?.endsWith('~');
  if (name !== 'pods') return isRegex ? escapeRegex(subject[name]) : subject[name];
  if (isRegex === false)
    throw invalidInput(`{{pods}} is a regular expression, which ${operator ?? ''} cannot match.`, 'Use =~ or !~.');
  return `(?:${subject.pods.map(escapeRegex).join('|')})`;
}

function escapeRegex(text: string): string {
  return text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&');
}

function inString(quote: string, text: string): string {
  if (quote !== '`') return text.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`).replaceAll('\n', '\\n');
  if (text.includes('`')) throw invalidInput('A value cannot stand between backticks.', 'Use double quotes.');
  return text;
}
