import type { Pod } from '../model/kubernetes.js';
import { type KubeApi, pathOfObject } from './api.js';

export interface LogQuery {
  container: string;
  sinceTime?: string;
  tailLines?: number;
  limitBytes?: number;
  previous?: boolean;
}

export function readLog(api: KubeApi, pod: Pod, query: LogQuery): Promise<string> {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const asText = Object.fromEntries(given.map(([key, value]) => [key, String(value)]));
  return api.text({ method: 'GET', path: `${pathOfObject(pod)}/log`, query: asText });
}
