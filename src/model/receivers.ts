// The `notifications` of the worker's configuration.
import { z } from 'zod';
import { NOTIFICATION_EVENTS, type Notification } from './notifications.js';
import { matching, oneOf } from './schema-parts.js';
import { DNS_LABEL } from './target.js';

export const ADDRESS = 'an http or https URL, such as https://hooks.example.com/rollward';

export function isAddress(text: string): boolean {
  return /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);
}

const FILE = "a file's path";
const file = z.string(FILE).min(1, FILE);
const listOf = <Item extends z.ZodType>(item: Item, what: string): z.ZodArray<Item> =>
  z.array(item, `a list of ${what}`).min(1, `at least one, or leave the field out for all ${what}`);

const receiverSchema = z
  .strictObject(
    {
      name: matching(/^\w[\w.-]{0,62}$/, 'a name of letters, digits, dots and dashes, such as ops'),
      url: z.string(ADDRESS).refine(isAddress, ADDRESS).optional(),
      urlFile: file.optional(),
      format: oneOf('cloudevents', 'slack', 'teams').optional(),
      secretFile: file.optional(),
      caFile: file.optional(),
      on: listOf(oneOf(...NOTIFICATION_EVENTS), 'events').optional(),
      namespaces: listOf(matching(DNS_LABEL, "a namespace's name, with no wildcard"), 'namespaces').optional(),
    },
    'a map with a name and a url',
  )
  .refine(({ url, urlFile }) => (url === undefined) !== (urlFile === undefined), 'either url or urlFile');

export const receiversSchema = z.array(receiverSchema, 'a list of receivers').superRefine((receivers, context) => {
  receivers.forEach(({ name }, index) => {
    if (receivers.findIndex((other) => other.name === name) === index) return;
    const message = `a name of its own, since an earlier receiver is called ${name} too`;
    context.addIssue({ code: 'custom', path: [index, 'name'], input: name, message });
  });
});

/** It may hold an address that is a secret, so only its name may reach a workflow. */
export type Receiver = z.output<typeof receiverSchema>;

export function wants({ on, namespaces }: Receiver, { event, story }: Pick<Notification, 'event' | 'story'>): boolean {
  return (on?.includes(event) ?? true) && (namespaces?.some((name) => story.namespaces.includes(name)) ?? true);
}
