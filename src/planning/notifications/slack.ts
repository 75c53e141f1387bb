import type { Notification } from '../../model/notifications.js';
import { shortened, type Wording } from './wording.js';

/** Slack refuses a message in which a header or another text is longer. */
const LONGEST = { header: 150, text: 3000 } as const;
const LONGEST_LINE = 500;

/**
 * A message for an incoming webhook. Only the link is `mrkdwn`. All else is `plain_text`, in which Slack finds no
 * markup, mention or link.
 */
export function asSlackMessage(_: Notification, { title, lines, commands, link }: Wording): object {
  const section = (text: object): object => ({ type: 'section', text });
  // The end of the title says what has happened.
  const details = escape(title).length > LONGEST.header ? [title, ...lines] : lines;
  const open = link && `<${escape(link)}|Open in the console>`;
  return {
    // What a phone's notification shows.
    text: escaped(title, LONGEST.text),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(escaped(title, LONGEST.header)) },
      ...paragraphsOf(details).map((text) => section(plain(text))),
      // A command that was cut would do something else.
      ...commands.filter(fits).map((command) => ({ type: 'context', elements: [plain(escape(command))] })),
      ...(open && open.length <= LONGEST.text ? [section({ type: 'mrkdwn', text: open, verbatim: true })] : []),
    ],
  };
}

function plain(text: string): object {
  return { type: 'plain_text', text, emoji: false };
}

/** As few as hold every line, so that long causes do not push out who asked and what changed. */
function paragraphsOf(lines: string[]): string[] {
  const paragraphs: string[] = [];
  for (const line of lines.map((each) => escaped(each, LONGEST_LINE))) {
    const hasRoom = (paragraphs.at(-1)?.length ?? Infinity) + line.length < LONGEST.text;
    paragraphs.push(hasRoom ? `${paragraphs.pop() ?? ''}\n${line}` : line);
  }
  return paragraphs;
}

function fits(text: string): boolean {
  return escape(text).length <= LONGEST.text;
}

function escaped(text: string, most: number): string {
  return shortened(escape(text), most).replace(/&[a-z]*…$/, '…');
}

/** Slack's three control characters. It decodes no other entity. */
function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}
