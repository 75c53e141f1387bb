import { describe, expect, it } from 'vitest';
import { nextOpening } from '../../src/pipeline/window.js';

const BERLIN = 'Europe/Berlin';
const NEW_YORK = 'America/New_York';

// Berlin's clocks jump at 01:00Z on 29 March and 25 October 2026, and New York's on 8 March and 1 November.
describe('a window', () => {
  it.each([
    ['is open', BERLIN, '09:00-16:00', '', '01-12T10:00', '01-12T08:00', '01-12T15:00'],
    ['is open from its first moment', BERLIN, '09:00-16:00', '', '01-12T08:00', '01-12T08:00', '01-12T15:00'],
    ['is closed from its last', BERLIN, '09:00-16:00', '', '01-12T15:00', '01-13T08:00', '01-13T15:00'],
    ['waits for its day', BERLIN, '09:00-16:00', 'Mon Tue', '01-13T15:00', '01-19T08:00', '01-19T15:00'],
    ['follows the clocks forward', BERLIN, '09:00-16:00', 'Mon', '03-27T12:00', '03-30T07:00', '03-30T14:00'],
    ['follows the clocks back', BERLIN, '09:00-16:00', 'Mon', '10-23T12:00', '10-26T08:00', '10-26T15:00'],
    ['is open on the morning after its day', BERLIN, '22:00-04:00', 'Fri', '01-17T01:00', '01-16T21:00', '01-17T03:00'],
    ['is shut on the morning of its day', BERLIN, '22:00-04:00', 'Fri', '01-16T01:00', '01-16T21:00', '01-17T03:00'],
    ['is an hour shorter in spring', BERLIN, '22:00-04:00', 'Sat', '03-28T12:00', '03-28T21:00', '03-29T02:00'],
    ['is an hour longer in autumn', BERLIN, '22:00-04:00', 'Sat', '10-24T12:00', '10-24T20:00', '10-25T03:00'],
    ['opens at the jump over its start', BERLIN, '02:30-04:00', 'Sun', '03-28T12:00', '03-29T01:00', '03-29T02:00'],
    ['closes at the jump over its end', BERLIN, '01:00-02:30', 'Sun', '03-28T12:00', '03-29T00:00', '03-29T01:00'],
    ['is left out when it is all jumped', BERLIN, '02:10-02:50', 'Sun', '03-22T12:00', '04-05T00:10', '04-05T00:50'],
    ['opens at the first of two starts', BERLIN, '02:30-04:00', 'Sun', '10-24T12:00', '10-25T00:30', '10-25T03:00'],
    ['does not open twice in a night', BERLIN, '02:10-02:50', '', '10-25T01:20', '10-26T01:10', '10-26T01:50'],
    ['jumps west of Greenwich', NEW_YORK, '02:30-05:00', 'Sun', '03-07T12:00', '03-08T07:00', '03-08T09:00'],
    ['repeats west of Greenwich', NEW_YORK, '01:30-03:00', 'Sun', '10-31T12:00', '11-01T05:30', '11-01T08:00'],
    [
      'begins a day with no midnight',
      'America/Santiago',
      '00:00-24:00',
      'Sun',
      '09-05T12:00',
      '09-06T04:00',
      '09-07T03:00',
    ],
    [
      "counts days by the zone's date",
      'Pacific/Auckland',
      '09:00-10:00',
      'Mon',
      '01-11T12:00',
      '01-11T20:00',
      '01-11T21:00',
    ],
  ])('%s', (_, timeZone, hours, days, now, opens, closes) => {
    const at = (time: string) => Date.parse(`2026-${time}Z`);
    const [from = '', to = ''] = hours.split('-');
    const window = { from, to, timeZone, days: days ? days.split(' ') : undefined };
    expect(nextOpening(window, at(now))).toEqual({ opensAt: at(opens), closesAt: at(closes) });
  });
});
