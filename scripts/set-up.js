// Installs and builds whatever is missing or out of date. It runs before there are any dependencies.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function refresh(product, sources, command) {
  if (sources.every((source) => modified(source) <= modified(product))) return;
  console.error(`Running ${command}`);
  execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });
}

const installed = 'node_modules/.package-lock.json';
const sources = readdirSync('src', { recursive: true }).map((file) => join('src', file));

refresh(installed, ['package-lock.json'], 'npm ci --ignore-scripts --include=dev');
refresh('dist/workflow-bundle.cjs', [installed, 'src', ...sources], 'npm run --silent build');
