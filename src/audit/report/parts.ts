import { type Content, html, type Markup } from './html.js';

export function section(title: string, ...body: Content[]): Markup {
  const id = title.toLowerCase().replaceAll(' ', '-');
  return html`<section aria-labelledby="${id}"><h2 id="${id}">${title}</h2>${body}</section>\n`;
}

/** The first cell of each row is its heading. */
export function table(headings: string[], rows: Content[][], kind: 'words' | 'numbers' = 'words'): Markup {
  const row = ([first, ...rest]: Content[]): Markup =>
    html`<tr><th scope="row">${first}</th>${rest.map((cell) => html`<td>${cell}</td>`)}</tr>\n`;
  return html`<table class="${kind}">
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${rows.map(row)}</tbody>
  </table>`;
}

/** Terms with no value are left out. */
export function terms(kind: string, entries: [string, Content][]): Markup {
  const given = entries.filter(([, value]) => Boolean(value));
  return html`<dl class="${kind}">${given.map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;
}

export const code = (text: string): Markup => html`<code>${text}</code>`;
export const quiet = (text: Content): Markup => html`<span class="quiet">${text}</span>`;
export const note = (text: Content): Markup => html`<p class="note">${text}</p>`;

/** Someone's own words. They may run from right to left, and must not take their neighbours along. */
export const said = (text: string): Markup => html`<bdi class="said">${text}</bdi>`;
