import type { Notification } from '../../model/notifications.js';
import { shortened, type Wording } from './wording.js';

/** Slack refuses a message in which a header or another text is longer. */
const LONGEST = { header: 150, text: 3000 };
const LONGEST_LINE = 500;

/**
 * A message for an incoming webhook. Only the link is `mrkdwn`. All else is `plain_text`, in which Slack finds no
 * markup, mention or link.
 */
export function asSlackMessage(_: Notification, { title, lines, commands, link }: Wording): object {
  const section = (text: object): object => ({ type: 'section', text });
  const details = lines.map((line) => shortened(line, LONGEST_LINE)).join('\n');
  const open = link && `<${escape(link)}|Open in the console>`;
  return {
    // What a phone's notification shows.
    text: escaped(title, LONGEST.text),
    mrkdwn: false,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(title, LONGEST.header) },
      section(plain(details, LONGEST.text)),
      // A command that was cut would do something else.
      ...commands.filter(fits).map((command) => ({ type: 'context', elements: [plain(command, LONGEST.text)] })),
      ...(open && open.length <= LONGEST.text ? [section({ type: 'mrkdwn', text: open, verbatim: true })] : []),
    ],
  };
}

function plain(text: string, most: number): object {
  return { type: 'plain_text', text: escaped(text, most), emoji: false };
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
