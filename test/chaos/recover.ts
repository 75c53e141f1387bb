import { execFile } from 'node:child_process';
import { environmentFor, ROLLWARD } from '../../src/sandbox/command.js';
import type { Lab } from './lab.js';
import type { Attempt } from './referee/story.js';

type Result = NonNullable<Attempt['result']>;

const TRIES = 3;

/** Runs the command as a person would. Gives nothing if it found no rollout to take. */
export async function recoverByCommand(lab: Lab, namespace: string, target: string, finish: boolean) {
  const env = environmentFor(lab.sandbox.kubeconfig, lab.address);
  const run = (flag: string) =>
    new Promise<Result>((resolve, reject) => {
      const args = [ROLLWARD, 'recover', target, flag, '-n', namespace, '-o', 'json'];
      execFile(process.execPath, args, { env, timeout: 150_000 }, (failure, stdout, stderr) => {
        if (stdout.startsWith('{')) resolve(JSON.parse(stdout));
        else reject(new Error(`recover gave no result: ${stderr}`, { cause: failure }));
      });
    });

  for (let tries = 1; ; tries++) {
    const result = await run(finish ? '--finish' : '--revert');
    const said = (words: string) => JSON.stringify(result).includes(words);
    if (said('has no lock')) return undefined;
    if (said('Use --revert')) finish = false;
    else if (tries >= TRIES || !(said('ClusterUnreachable') || said('Forbidden'))) return result;
    await lab.calm();
  }
}
