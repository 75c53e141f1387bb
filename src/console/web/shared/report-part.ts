import htm from 'htm';
import { createElement, Fragment, type ReactNode } from 'react';
import { type Content, Markup, visible } from '../../../audit/report/html.js';

const PROP_NAMES: Record<string, string> = { class: 'className', datetime: 'dateTime', 'clip-path': 'clipPath' };

const fromTemplate = htm.bind((tag: string, attributes: object | null, ...children: ReactNode[]): ReactNode => {
  const props = Object.entries(attributes ?? {}).map(([name, value]) => [PROP_NAMES[name] ?? name, value as unknown]);
  return createElement(tag, Object.fromEntries(props) as object, ...children);
});

const together = (nodes: ReactNode[]): ReactNode => createElement(Fragment, null, ...nodes);

/** Only the template is parsed. Its values become React's text, so they never pass through an HTML parser. */
function toNode(content: Content): ReactNode {
  if (content instanceof Markup) {
    const roots = fromTemplate(content.literals as TemplateStringsArray, ...content.values.map(toNode));
    return Array.isArray(roots) ? together(roots) : roots;
  }
  if (Array.isArray(content)) return together(content.map(toNode));
  return content === false || content === null || content === undefined ? '' : visible(String(content));
}

/** Shows a part of the HTML report. */
export function ReportPart({ of }: { of: Content }): ReactNode {
  return toNode(of);
}
