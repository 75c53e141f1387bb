import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import getPort from 'get-port';
import { startChild, untilUp } from '../../src/sandbox/child.js';
import { findPrograms } from '../../src/sandbox/programs.js';
import { startWeb } from './web.js';

const PROMETHEUS = { folder: 'prometheus', programs: ['prometheus'], condaPackages: ['prometheus'] } as const;

/** A real Prometheus, which scrapes the lines that `metrics` gives. Resolves after its first scrape. */
export async function startPrometheus(parent: string, metrics: () => Promise<string[]>, ruleFiles: string[] = []) {
  const { prometheus } = await findPrograms(PROMETHEUS);
  const target = await startWeb((_, response) => {
    metrics().then(
      (lines) =>
        response.writeHead(200, { 'content-type': 'text/plain; version=0.0.4' }).end([...lines, ''].join('\n')),
      () => response.writeHead(500).end(),
    );
  });
  const folder = mkdtempSync(join(parent, 'prometheus-'));
  const config = join(folder, 'config.yaml');
  const job = { job_name: 'app', scrape_interval: '500ms', static_configs: [{ targets: [target.host] }] };
  writeFileSync(config, JSON.stringify({ scrape_configs: [job], rule_files: ruleFiles }));
  const host = `127.0.0.1:${await getPort({ host: '127.0.0.1' })}`;
  const args = [`--config.file=${config}`, `--storage.tsdb.path=${folder}/data`, `--web.listen-address=${host}`];
  const child = startChild(prometheus, args, join(folder, 'log'));
  await untilUp('Prometheus', [child], async () => {
    const answer: any = await (await fetch(`http://${host}/api/v1/query?query=up`)).json();
    if (answer.data.result.length === 0) throw new Error('It has not scraped yet.');
  });
  const stop = async () => {
    await child.stop();
    target.close();
  };
  return { url: `http://${host}`, stop };
}
