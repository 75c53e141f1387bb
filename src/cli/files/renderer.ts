import { execFile } from 'node:child_process';
import which from 'which';
import { LARGEST_FILE_BYTES, parseDocuments } from '../../manifests/documents.js';
import { objectsIn, type SourceObject } from '../../manifests/objects.js';
import { invalidInput, problem } from '../../model/findings.js';
import { resolve } from 'node:path';

const MOST_LINES = 20;

/** Runs one of the user's own programs, and gives what it prints. `what` begins the message of a failure. */
export function render(what: string, program: string, args: string[], env = process.env): Promise<string> {
  return new Promise((resolve, reject) => {
    // A chart's record has the chart as well as what it renders.
    const child = execFile(program, args, { env, maxBuffer: 4 * LARGEST_FILE_BYTES }, (failure, stdout, stderr) => {
      if (!failure) return resolve(stdout);
      if (failure.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        return reject(invalidInput(`${what}: it comes to over 128 MB.`, 'Split it.'));
      // The failure's own message has the arguments, and `--set` may hold a password.
      const lines = stderr
        .split('\n')
        .filter((line) => line.trim() !== '')
        .slice(-MOST_LINES)
        .map((line) => line.slice(0, 1000));
      const cause =
        lines.findLast((line) => /^error/i.test(line)) ??
        lines.at(-1) ??
        `it ended with ${failure.signal ?? failure.code ?? ''}`;
      const rest = lines.filter((line) => line !== cause);
      reject(
        problem('InvalidInput', `${what}: ${cause.replace(/^error: /i, '')}`, 'Correct that, and try again.', rest),
      );
    });
    child.stdin?.end();
  });
}

export function findProgram(flag: string, ...names: string[]): { name: string; path: string } {
  for (const name of names) {
    const path = which.sync(name, { nothrow: true });
    if (path) return { name, path };
  }
  throw invalidInput(
    `${flag} needs ${names.join(' or ')} on PATH, and there is none.`,
    'Install it, or render the manifests elsewhere and pass them with -f.',
  );
}

/** kubectl comes first, so that the objects are those of `kubectl apply -k`. */
export async function kustomize(folder: string): Promise<SourceObject[]> {
  const { name, path } = findProgram('-k', 'kubectl', 'kustomize');
  const place = folder.startsWith('-') ? resolve(folder) : folder;
  const text = await render(`${folder} does not build`, path, [name === 'kubectl' ? 'kustomize' : 'build', place]);
  return objectsIn(parseDocuments(text, `${folder} (built)`));
}
