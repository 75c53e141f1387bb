import { installPrograms } from '../../src/sandbox/programs.js';

const VERSIONS = { 3: '3.19.0', 4: '4.2.0' };

export async function installHelm(major: keyof typeof VERSIONS) {
  const version = VERSIONS[major];
  const toolset = { folder: `helm-${version}`, programs: ['helm'], condaPackages: [`kubernetes-helm=${version}`] };
  return (await installPrograms(toolset)).helm!;
}
