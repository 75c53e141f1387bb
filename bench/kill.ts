import { setTimeout as sleep } from 'node:timers/promises';
import { ROLLWARD, startWorkerProcess } from '../src/sandbox/command.js';
import { run } from '../test/support/programs.js';
import type { Row } from './figures.js';
import { createDeployment, nextImage } from './fleet.js';
import type { Lab } from './lab.js';

const REPLICAS = 20;
/** After a step's write. The first few land in a workflow task, and the later ones in the next wait. */
const KILL_AFTER_MS = [0, 10, 20, 35, 50, 75, 110, 160, 220];

/** Kills the worker that is doing the work, and takes the longest stall between steps after that. */
export async function kill(lab: Lab): Promise<Row> {
  const { path, target } = await createDeployment(lab, {
    replicas: REPLICAS,
    surge: 1,
    unavailable: 0,
    readyIn: '50ms',
  });
  const times = { ours: [] as number[], theirs: [] as number[] };
  let victim = await startWorkerProcess(lab.env);

  for (const delay of KILL_AFTER_MS) {
    await lab.quiet();
    const image = nextImage('250ms');
    const steps: number[] = [];
    let size = REPLICAS;
    const onStep = ({ kind, spec }) => {
      if (kind !== 'ReplicaSet' || spec.template.spec.containers[0].image === image || spec.replicas !== size - 1)
        return;
      size--;
      steps.push(performance.now());
    };
    lab.listeners.add(onStep);

    // The second worker starts late, so that the victim is the one that has the workflow cached.
    const command = run(process.execPath, [ROLLWARD, 'start', target, '--image', image], lab.env);
    await lab.when(() => steps.length >= 1);
    const survivor = await startWorkerProcess(lab.env);
    const seen = steps.length;
    await lab.when(() => steps.length > seen);
    await sleep(delay);
    const killedAt = performance.now();
    await victim.kill();
    const { code, stderr } = await command;
    lab.listeners.delete(onStep);

    const after = [killedAt, ...steps.filter((at) => at > killedAt)];
    if (code !== 0 || after.length < 2)
      throw new Error(`The kill did not land in a rollout that went on to succeed:\n${stderr}`);
    times.ours.push(Math.max(...after.slice(1).map((at, index) => at - after[index]!)) / 1000);
    times.theirs.push((steps[1]! - steps[0]!) / 1000);
    victim = survivor;
  }
  await lab.api.call({ method: 'DELETE', path });
  await victim.kill();
  return {
    work: 'From SIGKILL to the next step',
    unit: 's',
    ...times,
    peer: 'a step with no kill',
    limit: { worst: 5 },
  };
}
