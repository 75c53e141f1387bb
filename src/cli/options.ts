import type { Scope } from '../client/find.js';
import { parseDuration } from '../model/duration.js';
import { invalidInput } from '../model/findings.js';
import type { Sender } from '../model/workflow-contract.js';
import type { TemporalOptions } from '../temporal/settings.js';

export type ClientOptions = TemporalOptions & Scope;
export type SteerOptions = ClientOptions & Sender;

export interface FollowOptions {
  detach?: boolean;
  waitTimeout?: string;
}

export function durationFlag(flag: string, value: string | undefined): number | undefined {
  if (value === undefined) return undefined;
  const milliseconds = parseDuration(value);
  if (milliseconds) return milliseconds;
  throw invalidInput(`${flag}: "${value}" is not valid.`, 'Give a duration above 0, such as 30s or 1h30m.');
}
