/**
 * A template and its values, kept apart. The report prints it as HTML, and the console makes elements of it. Either
 * way only the template is markup, and the values are text.
 */
export class Markup {
  readonly literals: readonly string[];
  readonly values: Content[];

  constructor(literals: readonly string[], values: Content[] = []) {
    this.literals = literals;
    this.values = values;
  }

  get source(): string {
    return this.literals
      .map((literal, index) => literal.replace(/\n\s*/g, '\n') + sourceOf(this.values[index]))
      .join('');
  }
}

/** `false`, `null` and `undefined` give nothing, so that a part can be written as `condition && part`. */
export type Content = Markup | string | number | false | null | undefined | Content[];

/** Control characters and direction marks are spelt out, since they could hide or reorder what is around them. */
export function visible(text: string): string {
  return text
    .replace(/\r\n/g, '\n')
    .replace(
      /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    );
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  if (content === false || content === null || content === undefined) return '';
  return visible(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/**
 * Every value is escaped, unless it is itself markup. Attribute values must be in quotes. For the console, every
 * element must be closed, and a line break beside a tag or a value does not count as a space.
 */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(literals, values);
}
