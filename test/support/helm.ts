import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { run } from './programs.js';
import { installHelm } from './helm-program.js';
import { servers, type World } from './world.js';

/** The real Helm, for one release in the test's namespace. From here on the world's commands find it on PATH. */
export async function helmFor(world: World, major: 3 | 4) {
  const helm = await installHelm(major);
  const home = join(servers.folder, `${world.namespace}-helm`);
  const chart = join(home, 'chart');
  world.programs.push(dirname(helm));

  /** Makes the chart of exactly these files. An array is a template of those objects. */
  function write(files: Record<string, string | object[]>) {
    rmSync(chart, { recursive: true, force: true });
    for (const [name, content] of Object.entries({
      'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      ...files,
    })) {
      mkdirSync(dirname(join(chart, name)), { recursive: true });
      const objects = (list: object[]) => list.map((object) => JSON.stringify(object)).join('\n---\n');
      writeFileSync(join(chart, name), typeof content === 'string' ? content : objects(content));
    }
  }

  async function command(...args: string[]) {
    const { code, stdout, stderr } = await run(
      helm,
      ['-n', world.namespace, '--kubeconfig', world.kubeconfig, ...args],
      { HOME: home },
    );
    if (code !== 0) throw new Error(`Helm ${major}, ${args[0]}: ${stderr}`);
    return stdout;
  }

  return {
    chart,
    home,
    write,
    command,
    /** Installs a chart of exactly these objects. */
    async upgrade(...objects: object[]) {
      write({ 'templates/all.yaml': objects });
      await command('upgrade', '--install', 'shop', chart);
    },
    async history() {
      return JSON.parse(await command('history', 'shop', '-o', 'json')).map(
        ({ revision, status }) => `${revision} ${status}`,
      );
    },
  };
}
