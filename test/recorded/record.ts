// Usage: npm run record -- NAME [PART...]
// Runs the workflows on a sandbox, and keeps what they stored in test/recorded/NAME. Later code must open all of it.
// A part is "tour", "scenarios" or one scenario's name. What the folder has already is not recorded again.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { homedir, hostname, tmpdir } from 'node:os';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { decryptEvents } from '../../src/temporal/codec/decrypt-events.js';
import { keyringOf, type Recording, recordingFile, writeRecording } from '../support/recordings.js';
import { approvals } from './approvals.js';
import { formats } from './formats.js';
import { pipelines } from './pipelines.js';
import { releases } from './releases.js';
import { rollouts } from './rollouts.js';
import { Scene } from './scene.js';
import { schedulers } from './schedulers.js';
import { openStudio } from './studio.js';
import { recordTour } from './tour.js';
import { traffic } from './traffic.js';

const AT_ONCE = 8;
const scenarios = { ...schedulers, ...pipelines, ...rollouts, ...formats, ...releases, ...traffic, ...approvals };

const [name, ...parts] = process.argv.slice(2);
const folder = join('test/recorded', name ?? '');
if (!name || execFileSync('git', ['ls-files', folder]).length > 0)
  throw new Error('Give a new name. A recording is never changed once it is committed.');
const unknown = parts.find((part) => !['tour', 'scenarios', ...Object.keys(scenarios)].includes(part));
if (unknown) throw new Error(`There is no part ${unknown}.`);
const isAsked = (...names: string[]) => parts.length === 0 || names.some((part) => parts.includes(part));

function refuseTracesOfThisMachine(recording: Recording) {
  const clear = structuredClone(recording);
  decryptEvents(clear, keyringOf(recording.key));
  const json = JSON.stringify(clear);
  const text = json + [...json.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => atob(data!)).join();
  const traces = [process.cwd(), `${homedir()}/`, `${tmpdir()}/`, `@${hostname()}`, '\\n    at '];
  const found = traces.find((trace) => text.includes(trace));
  if (found) throw new Error(`It holds a trace of this machine: ${text.slice(text.indexOf(found)).slice(0, 200)}`);
}

async function record(scenario: string) {
  await studio.sandbox.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: scenario } });
  const scene = new Scene(studio, scenario);
  try {
    await scenarios[scenario]!(scene);
    const recording = await scene.recording();
    refuseTracesOfThisMachine(recording);
    writeRecording(recordingFile(folder, scenario), recording);
    console.log(`Recorded ${scenario}.`);
  } catch (thrown) {
    console.error(`Could not record ${scenario}.`, (thrown as Error).stack);
    process.exitCode = 1;
  }
}

mkdirSync(folder, { recursive: true });
const studio = await openStudio();
try {
  if (isAsked('tour') && !existsSync(join(folder, 'archive'))) await recordTour(studio, folder);
  const due = Object.keys(scenarios).filter(
    (scenario) => isAsked('scenarios', scenario) && !existsSync(recordingFile(folder, scenario)),
  );
  await pLimit(AT_ONCE).map(due, record);
} finally {
  await studio.close();
}
process.exit();
