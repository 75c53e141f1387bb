import { execFile } from 'node:child_process';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Problem, problem } from '../model/findings.js';
import { messageOf } from '../model/wording.js';
import { CACHE_FOLDER, findPrograms, TEMPORAL } from './programs.js';

/** The Temporal CLI: from PATH, from conda-forge, or else by the SDK's own download. */
export async function findTemporal(): Promise<string> {
  try {
    return (await findPrograms(TEMPORAL)).temporal;
  } catch (thrown) {
    if (!(thrown instanceof Problem)) throw thrown;
    return downloadWithSdk();
  }
}

/** The SDK fetches the Temporal CLI only on the way to starting it, so it is started once and stopped again. */
async function downloadWithSdk(): Promise<string> {
  const downloadDir = join(CACHE_FOLDER, 'temporal-download');
  await mkdir(downloadDir, { recursive: true });
  const downloaded = async (): Promise<string | undefined> =>
    (await readdir(downloadDir)).find((name) => name.startsWith('temporal') && !name.endsWith('.downloading'));
  let cause = 'The download left no program.';
  if (!(await downloaded())) {
    process.stderr.write(`Downloading the Temporal CLI into ${downloadDir}\n`);
    // In a process of its own, because the SDK's runtime can be set up only once, and the worker needs to.
    const script = `require('@temporalio/testing').TestWorkflowEnvironment
      .createLocal({ server: { executable: { type: 'cached-download', downloadDir: process.argv[1] } } })
      .then((environment) => environment.teardown())`;
    await promisify(execFile)(process.execPath, ['--input-type=commonjs', '-e', script, downloadDir], {
      cwd: import.meta.dirname,
    }).catch((thrown: unknown) => {
      cause = messageOf(thrown).slice(-500);
    });
  }
  const name = await downloaded();
  if (name) return join(downloadDir, name);
  throw problem(
    'SetupFailed',
    'The Temporal CLI is not on PATH, and could not be downloaded.',
    'Install it from https://docs.temporal.io/cli.',
    [cause],
  );
}
