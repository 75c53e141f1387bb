import type { Notification, NotificationEvent } from '../../model/notifications.js';
import { shortened, type Wording } from './wording.js';

/** Teams refuses more than 28 KB, which it may count in UTF-16. */
const LARGEST_BYTES = 13_000;
const LONGEST_LINE = 500;

const COLOURS: Readonly<Partial<Record<NotificationEvent, string>>> = {
  'gate-waiting': 'Warning',
  held: 'Warning',
  succeeded: 'Good',
  'rolled-back': 'Attention',
  failed: 'Attention',
};

/** An Adaptive Card for a Workflows webhook. */
export function asTeamsMessage({ event }: Notification, { title, lines, commands, link }: Wording): object {
  const heading = text(shortened(title, LONGEST_LINE), { weight: 'Bolder', size: 'Medium', color: COLOURS[event] });
  const details = lines.map((line) => text(shortened(line, LONGEST_LINE)));
  const next = commands.map((command) => text(command, { fontType: 'Monospace' }));
  const actions = link ? [{ type: 'Action.OpenUrl', title: 'Open in the console', url: link }] : [];
  const card = { $schema: 'http://adaptivecards.io/schemas/adaptive-card.json', type: 'AdaptiveCard', version: '1.2' };
  for (;;) {
    const content = { ...card, msteams: { width: 'Full' }, body: [heading, ...details, ...next], actions };
    const attachment = { contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content };
    const message = { type: 'message', attachments: [attachment] };
    // The last details matter least.
    if (bytesOf(message) <= LARGEST_BYTES || !(details.pop() ?? next.pop())) return message;
  }
}

/**
 * A `TextBlock` or a `FactSet` would read Markdown, and a `TextRun` does not. A space of no width breaks up what is
 * left: the functions `{{DATE()}}` and `{{TIME()}}`, and tags such as a mention's `<at>`.
 */
function text(words: string, style: object = {}): object {
  const inert = words.replace(/\{(?=\{)|<(?=[a-z/])/gi, '$&\u200b');
  return { type: 'RichTextBlock', spacing: 'Small', inlines: [{ type: 'TextRun', text: inert, ...style }] };
}

function bytesOf(message: object): number {
  return new TextEncoder().encode(JSON.stringify(message)).length;
}
