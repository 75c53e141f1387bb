import { stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { shellWord } from '../../client/shared/wording.js';
import type { RolloutInput } from '../../manifests/convert/argo/index.js';
import { writeYaml } from '../../manifests/yaml-schema.js';
import { invalidInput } from '../../model/findings.js';
import { messageOf } from '../../model/wording.js';

export interface InputOutlet {
  writeSpec?: string;
  filename?: string[];
}

/** Writes the inputs that Argo Rollouts became, and gives the lines that say so, or that show them instead. */
export async function handOver(inputs: RolloutInput[], { writeSpec, filename = [] }: InputOutlet): Promise<string[]> {
  if (writeSpec === undefined)
    return inputs.flatMap(({ name, input }) => [
      `The input for deployment/${name} follows. Write it to a file with --write-spec, and pass that to start as --spec.`,
      ...writeYaml([input])
        .trimEnd()
        .split('\n')
        .map((line) => `    ${line}`),
    ]);

  const files = await filesFor(inputs, writeSpec);
  const paths = [...filename, ...files.map(({ file }) => file)].map((path) => resolve(path));
  const clash = files.find(({ file }, index) => paths.indexOf(resolve(file)) < filename.length + index);
  if (clash)
    throw invalidInput(
      `--write-spec would overwrite ${clash.file}, which is also read or written here.`,
      'Give another path. For several Rollouts, give a folder.',
    );
  for (const { file, input } of files) {
    await writeFile(file, writeYaml([input])).catch((thrown: unknown) => {
      throw invalidInput(`Cannot write ${file}: ${messageOf(thrown)}`, 'Check the path.');
    });
  }
  return files.map(({ file }) => `Wrote ${file}. Use it with: rollward start -f MANIFEST --spec ${shellWord(file)}`);
}

async function filesFor(inputs: RolloutInput[], path: string): Promise<{ file: string; input: object }[]> {
  if (inputs.length === 0) throw invalidInput('--write-spec: there is no Argo Rollout in the files.', 'Leave it out.');
  if (path === '-') throw invalidInput('--write-spec: standard output is for the objects.', 'Give a file.');
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  return inputs.map(({ name, input }) => {
    const prefix = typeof input.namespace === 'string' ? `${input.namespace}.` : '';
    return { file: isFolder ? join(path, `${prefix}${name}.yaml`) : path, input };
  });
}
