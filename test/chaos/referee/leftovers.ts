import { isDeepStrictEqual } from 'node:util';
import { BARE_KINDS } from '../../support/workloads.js';
import type { Frame } from './replay.js';
import type { Story, Violation } from './story.js';

/** `rollward/release` says whose an object is, and stays. */
export const BORROWED =
  /"rollward\/(?!release\\*")[^"]*"|214748364[67]|315360000|"paused"|deployer-pod.ignore|deployment.phase":"New/;

/** Promise 4: no lock, no mark, and the workload's settings as they were. */
export function judgeLeftovers({ draw: { kind }, attempts }: Story, frames: Frame[]): Violation[] {
  const { objects } = frames.at(-1)!;
  // After a rollback that failed, settings that protect the serving pods may stay, if the result says so.
  const announced = attempts.some(
    ({ result }) =>
      result?.outcome === 'rollback-failed' &&
      result.findings.some(({ code }) => ['Paused', 'SettingOverridden'].includes(code)),
  );
  const settingsOf = ({ spec }) => ({
    ...spec,
    template: undefined,
    replicas: undefined,
    ...(BARE_KINDS.includes(kind) && { selector: undefined }),
  });
  const own = settingsOf(frames.find(({ object }) => object.kind === kind)!.object);

  return objects.flatMap((object): Violation[] => {
    const { metadata, spec } = object;
    const left = (what: string): Violation[] => [{ promise: 4, message: `${object.kind} ${metadata.name} ${what}.` }];
    if (object.kind === 'Lease') return left('still exists');
    if (object.kind === 'Secret' && object.type.startsWith('rollward/undo') && !announced) return left('still exists');
    if (object.kind === 'Service' && !isDeepStrictEqual(spec.selector, { app: 'web' }))
      return left('is still narrowed');
    const mark = BORROWED.exec(JSON.stringify([metadata.annotations, metadata.labels, announced || spec]));
    if (mark) return left(`still has ${mark[0]}`);
    if (object.kind !== kind || announced || isDeepStrictEqual(settingsOf(object), own)) return [];
    return left(`has the settings ${JSON.stringify(settingsOf(object))}, and had ${JSON.stringify(own)}`);
  });
}
