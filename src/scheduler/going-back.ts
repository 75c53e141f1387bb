import { type Finding, findingsOf } from '../model/findings.js';
import type { Container } from '../model/kubernetes.js';
import type { LeaderLock } from '../model/scheduler.js';
import type { Setup } from './config.js';
import { load } from './load.js';
import { lockOf } from './locks.js';
import { checkLeaders } from './upgrade-rules.js';
import { KNOWN_MINORS, minorOf, minorOfImage } from './versions.js';

interface Version {
  container: Container;
  setup: Setup;
}

/** An image of one's own may have any tag. Then the lock is that of the latest release that would take the setup. */
function leaderLockOf({ container, setup }: Version): LeaderLock | null | undefined {
  const tagged = minorOfImage(container.image ?? '');
  for (const minor of [...KNOWN_MINORS.filter((each) => each === minorOf(tagged ?? '')), ...KNOWN_MINORS]) {
    try {
      const { config, dialect } = load(setup, minor);
      return lockOf(config, dialect);
    } catch (thrown) {
      findingsOf(thrown);
    }
  }
  return undefined;
}

/** Why two versions of a scheduler must not run together, if that is so. An upgrade always leaves it with a file. */
export function checkGoingBack(from: Version, to: Version): Finding | undefined {
  if (![from, to].some(({ setup }) => setup.file?.includes('KubeSchedulerConfiguration'))) return undefined;
  const [before, after] = [leaderLockOf(from), leaderLockOf(to)];
  return before === undefined || after === undefined ? undefined : checkLeaders({ before, after }, false);
}
