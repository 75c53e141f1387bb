import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ROLLWARD } from '../../src/sandbox/command.js';

/** Code of the built worker, and what takes its place. */
export const BREAKS = {
  // A write no longer depends on the resourceVersion that was read.
  fence: [
    'this.api.replace(stamped)',
    'this.api.replace({ ...stamped, metadata: { ...stamped.metadata, resourceVersion: undefined } })',
  ],
  // The floor comes out one pod too low.
  floor: ['minAvailable: Math.max(0, Math.min(', 'minAvailable: Math.max(0, -1 + Math.min('],
} as const;
export type Break = keyof typeof BREAKS;

/** Spoils a copy of the build, so that the product needs no switch for it. Gives the copy's command. */
export function sabotage(name: Break, folder: string) {
  const root = join(ROLLWARD, '../../..');
  cpSync(join(root, 'dist'), join(folder, 'dist'), { recursive: true });
  cpSync(join(root, 'package.json'), join(folder, 'package.json'));
  symlinkSync(join(root, 'node_modules'), join(folder, 'node_modules'));

  const program = join(folder, 'dist/cli', basename(ROLLWARD));
  const [sound, spoilt] = BREAKS[name];
  let matches = 0;
  for (const file of readdirSync(dirname(program)).map((file) => join(dirname(program), file))) {
    const parts = readFileSync(file, 'utf8').split(sound);
    matches += parts.length - 1;
    if (parts.length > 1) writeFileSync(file, parts.join(spoilt));
  }
  if (matches !== 1) throw new Error(`Cannot break the ${name}: the build has "${sound}" ${matches} times, not once.`);
  return program;
}
