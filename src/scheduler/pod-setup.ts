import { posix } from 'node:path';
import { invalidInput } from '../model/findings.js';
import type { Container, Pod } from '../model/kubernetes.js';

export type PodSpec = NonNullable<Pod['spec']>;

/** Where a file in a container comes from. */
export type FileOrigin = { volume: string; configMap: string; key: string } | { elsewhere: string };

export function schedulerContainer({ containers }: PodSpec): Container {
  const naming = (pattern: RegExp, words: (container: Container) => (string | undefined)[]): Container[] =>
    containers.filter((container) => words(container).some((word) => pattern.test(word ?? '')));
  const chosen = [
    containers,
    naming(/(^|\/)kube-scheduler$/, ({ name, command = [] }) => [name, ...command]),
    naming(/scheduler[^/]*$/, ({ image }) => [image]),
    naming(/scheduler/, ({ name }) => [name]),
  ].find((candidates) => candidates.length === 1)?.[0];
  if (chosen) return chosen;
  throw invalidInput(
    `It is not clear which container is the scheduler: ${containers.map(({ name }) => name).join(', ')}.`,
    'Name that container kube-scheduler.',
  );
}

function wordsOf({ command = [], args = [] }: Container): string[] {
  return [...command, ...args];
}

/** Where the script of `sh -c`, `env bash -ec` and the like begins, or -1. */
function scriptIndex(words: string[]): number {
  const shell = words.findIndex((word) => /(^|\/)(ba|da|a)?sh$/.test(word));
  return shell < 0 ? -1 : words.findIndex((word, index) => index > shell && !word.startsWith('-'));
}

export function runsInShell(container: Container): boolean {
  return scriptIndex(wordsOf(container)) >= 0;
}

/** The words that start the program, and its flags. A shell script is only split at spaces, which serves for reading. */
export function commandLine(container: Container): { program: string[]; flags: string[] } {
  const given = wordsOf(container);
  const script = given.slice(scriptIndex(given)).flatMap((line) => line.replace(/["'\\]/g, '').split(/\s+/));
  const words = runsInShell(container) ? script.filter(Boolean) : given;
  const first = words.findIndex((word) => word.startsWith('-'));
  return first < 0 ? { program: words, flags: [] } : { program: words.slice(0, first), flags: words.slice(first) };
}

/** Each word stays in the list that had the flags, so that the change is as small as it can be. */
export function withFlags(container: Container, flags: string[]): Pick<Container, 'command' | 'args'> {
  const { command, args = [] } = container;
  const { program } = commandLine(container);
  if (command && args.length === 0) return { command: [...program, ...flags] };
  const inCommand = Math.min(command?.length ?? 0, program.length);
  return { command: command && program.slice(0, inCommand), args: [...program.slice(inCommand), ...flags] };
}

export function originOf(spec: PodSpec, container: Container, file: string): FileOrigin {
  const path = posix.resolve('/', container.workingDir ?? '', file);
  const [mount] = (container.volumeMounts ?? [])
    .filter(({ mountPath }) => !posix.relative(posix.resolve('/', mountPath), path).startsWith('..'))
    .sort((a, b) => b.mountPath.length - a.mountPath.length);
  const volume = spec.volumes?.find(({ name }) => name === mount?.name);
  if (!mount || !volume) return { elsewhere: 'the image' };
  if (!volume.configMap?.name)
    return { elsewhere: `a ${Object.keys(volume).find((key) => key !== 'name') ?? ''} volume` };

  const inVolume = posix.join(mount.subPath ?? '', posix.relative(posix.resolve('/', mount.mountPath), path));
  const key = volume.configMap.items?.find((item) => posix.normalize(item.path) === inVolume)?.key ?? inVolume;
  return { volume: volume.name, configMap: volume.configMap.name, key };
}
