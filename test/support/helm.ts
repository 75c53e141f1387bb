import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installPrograms } from '../../src/sandbox/programs.js';
import { run } from './programs.js';
import { servers, type World } from './world.js';

const VERSIONS = { 3: '3.19.0', 4: '4.2.0' };

/** The real Helm, for one release in the test's namespace. `upgrade` installs a chart of exactly these objects. */
export async function helmFor(world: World, major: keyof typeof VERSIONS) {
  const version = VERSIONS[major];
  const { helm } = await installPrograms({
    folder: `helm-${version}`,
    programs: ['helm'],
    condaPackages: [`kubernetes-helm=${version}`],
  });
  const home = join(servers.folder, `${world.namespace}-helm`);
  const chart = join(home, 'chart');
  mkdirSync(join(chart, 'templates'), { recursive: true });
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: shop\nversion: 1.0.0\n');
  return {
    async upgrade(...objects: object[]) {
      writeFileSync(
        join(chart, 'templates', 'all.yaml'),
        objects.map((object) => JSON.stringify(object)).join('\n---\n'),
      );
      const args = ['upgrade', '--install', 'shop', chart, '-n', world.namespace, '--kubeconfig', world.kubeconfig];
      const { code, stderr } = await run(helm, args, { HOME: home });
      if (code !== 0) throw new Error(`Helm ${version}: ${stderr}`);
    },
  };
}
