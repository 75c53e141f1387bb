import type { Notification } from '../../model/notifications.js';
import type { Receiver } from '../../model/receivers.js';
import { asCloudEvent } from './cloudevents.js';
import { asSlackMessage } from './slack.js';
import { asTeamsMessage } from './teams.js';
import { wordingOf } from './wording.js';

const FORMATS = {
  cloudevents: { render: asCloudEvent, mediaType: 'application/cloudevents+json' },
  slack: { render: asSlackMessage, mediaType: 'application/json' },
  teams: { render: asTeamsMessage, mediaType: 'application/json' },
} as const;

export function requestFor(
  notification: Notification,
  format: Receiver['format'] = 'cloudevents',
  consoleUrl?: string,
): { body: string; contentType: string } {
  const { render, mediaType } = FORMATS[format];
  const body = JSON.stringify(render(notification, wordingOf(notification, consoleUrl)));
  return { body, contentType: `${mediaType}; charset=utf-8` };
}
