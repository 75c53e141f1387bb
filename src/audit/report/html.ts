/** Markup that is safe to insert as it is. */
export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

/** `false`, `null` and `undefined` give nothing, so that a part can be written as `condition && part`. */
export type Content = Markup | string | number | false | null | undefined | Content[];

/** Control characters and direction marks are spelt out, since they could hide or reorder what is around them. */
function escapeText(text: string): string {
  return text
    .replace(/\r\n/g, '\n')
    .replace(
      /(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
    )
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function sourceOf(content: Content): string {
  if (content instanceof Markup) return content.source;
  if (Array.isArray(content)) return content.map(sourceOf).join('');
  return content === false || content === null || content === undefined ? '' : escapeText(String(content));
}

/** Every value is escaped, unless it is itself markup. Attribute values must be in quotes. */
export function html(literals: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(
    literals.map((literal, index) => literal.replace(/\n\s*/g, '\n') + sourceOf(values[index])).join(''),
  );
}
