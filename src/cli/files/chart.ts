import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { checkRecordSize, readRecord } from '../../activities/release/helm-store.js';
import type { KubeApi } from '../../kubernetes/api.js';
import type { KubeconfigOptions } from '../../kubernetes/kubeconfig.js';
import type { SourceObject } from '../../manifests/objects.js';
import { type Finding, info, invalidInput } from '../../model/findings.js';
import { parseJson, valueAt } from '../../model/json.js';
import { type Chart, objectsOfRecord, renderedObjects } from '../../release/content.js';
import { type HelmRecord, isPending, withStatus } from '../../release/helm-record.js';
import { type History, latestOfHelm } from '../../release/history.js';
import type { HelmFlags } from './helm-flags.js';
import { readBytes } from './read.js';
import { findProgram, render } from './renderer.js';
import { rmSync } from 'node:fs';
import { onExit } from 'signal-exit';

export interface ChartOptions extends KubeconfigOptions {
  chart: string;
  version?: string;
  repo?: string;
  values?: string[];
  set?: string[];
}

export interface Rendered {
  objects: SourceObject[];
  chart: Chart;
  findings: Finding[];
}

const IN_CRDS = /^[^/]+(\/charts\/[^/]+)*\/crds\//;
const READ_ONCE = /^(-$|\/dev\/(fd\/|stdin$)|\/proc\/self\/fd\/)/;

/** Gives a function that renders the chart with the user's own Helm, for the release as it is at that moment. */
export async function chartRenderer(
  options: ChartOptions,
  flags: HelmFlags,
): Promise<(api: KubeApi, history: History) => Promise<Rendered>> {
  const { path: helm } = findProgram('--chart', 'helm');
  checkEnvironment();
  const { chart, version, repo, kubeconfig, context, set = [] } = options;
  // Helm runs more than once, and would not get a pipe that the shell has opened for this process.
  const values: (string | Buffer)[] = [];
  for (const file of options.values ?? []) values.push(READ_ONCE.test(file) ? await readBytes(file) : file);

  return async (api, history) => {
    const folder = await mkdtemp(join(tmpdir(), 'rollward-'));
    // The folder holds the release's values, and a signal would end the process before `finally`.
    const forget = onExit(() => rmSync(folder, { recursive: true, force: true }));
    const save = async (name: string, content: string | Buffer): Promise<string> => {
      await writeFile(join(folder, name), content, { mode: 0o600 });
      return join(folder, name);
    };
    try {
      const files = await Promise.all(
        values.map(async (file, index) => (typeof file === 'string' ? file : save(`${index}.yaml`, file))),
      );
      const named = { namespace: history.namespace, version, repo, kubeconfig, 'kube-context': context };
      const common = [
        ...Object.entries(named).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`)),
        ...files.map((file) => `--values=${file}`),
        ...set.map((pair) => `--set=${pair}`),
        ...flags.rendering,
      ];
      // With its records in memory, Helm renders although a revision is pending, and although a kind's definition is
      // still to be installed. `lookup` and the capabilities are the cluster's all the same.
      const records = await save('records.json', JSON.stringify(await recordsToRenderOn(api, history)));
      const env = { ...process.env, HELM_DRIVER: 'memory', HELM_MEMORY_DRIVER_DATA: records };
      const run = (...words: string[]): Promise<string> =>
        render(`Chart ${chart} does not render`, helm, [...words, ...common, '--', history.name, chart], env);

      const installs = [undefined, 'uninstalled'].includes(history.helm.at(-1)?.status);
      const [printed, crds] = await Promise.all([
        run('upgrade', '--install', '--dry-run=server', '--output=json', ...flags.upgrading),
        installs && !flags.switches.has('--skip-crds') ? definitionsOf(helm, run) : [],
      ]);
      const record = recordIn(printed);
      checkRecordSize(record);
      const [noHooks, takeOwnership] = ['--no-hooks', '--take-ownership'].map(
        (flag) => flags.switches.has(flag) || undefined,
      );
      const hasCrds = record.chart?.files?.some(({ name }) => name.startsWith('crds/'));
      return {
        objects: [...crds, ...objectsOfRecord(record)],
        chart: { record, after: latestOfHelm(history), crds: crds.length, noHooks, takeOwnership },
        findings:
          hasCrds && !installs
            ? [info('NotApplied', "As with Helm, the chart's crds/ is written only at an install.")]
            : [],
      };
    } finally {
      await rm(folder, { recursive: true, force: true });
      forget();
    }
  };
}

function checkEnvironment(): void {
  const { HELM_DRIVER: driver = '' } = process.env;
  if (!['', 'secret', 'secrets'].includes(driver))
    throw invalidInput(
      `HELM_DRIVER is ${driver}, and Rollward keeps Helm's records only in Secrets.`,
      'Unset it, or use Helm for this release.',
    );
  const other = ['APISERVER', 'TOKEN', 'ASUSER'].map((name) => `HELM_KUBE${name}`).find((name) => process.env[name]);
  if (other)
    throw invalidInput(
      `${other} is set, so Helm would not see the cluster as Rollward does.`,
      'Unset it, and use a kubeconfig.',
    );
}

/** The latest record gives the revision's number, and the deployed one the values that are reused. */
async function recordsToRenderOn(api: KubeApi, history: History): Promise<HelmRecord[]> {
  const entries = new Set([history.helm.findLast(({ status }) => status === 'deployed'), history.helm.at(-1)]);
  const records = await Promise.all(
    [...entries].flatMap((entry) => (entry ? readRecord(api, history, entry.number) : [])),
  );
  return records.flatMap((record) =>
    record && isPending(record.info.status) ? withStatus(record, 'failed') : (record ?? []),
  );
}

/** Pulling a chart from a registry prints a few lines first. */
function recordIn(printed: string): HelmRecord {
  const record = parseJson(printed.split('\n').findLast((line) => line.startsWith('{')));
  if (typeof valueAt(record, ['info', 'status']) === 'string') return record as HelmRecord;
  throw invalidInput('Helm did not print the record of a release.', 'Use Helm 3.13 or later.');
}

/** Only `helm template` says which subcharts' `crds/` are in force. */
async function definitionsOf(helm: string, run: (...words: string[]) => Promise<string>): Promise<SourceObject[]> {
  // Helm 3 needs a further flag to ask the cluster for its version, and Helm 4 refuses that flag.
  const isOld = (await render('Helm does not run', helm, ['version', '--short'])).startsWith('v3');
  const printed = await run('template', '--include-crds', '--dry-run=server', ...(isOld ? ['--validate'] : []));
  const pieces = printed.split(/^---\n# Source: /m).slice(1);
  const paths = pieces.map((piece) => piece.slice(0, piece.indexOf('\n')));
  // A file of crds/ may itself have been printed by Helm, from another chart, and have such comments of its own.
  const root = `${paths[0]?.split('/')[0] ?? ''}/`;
  const isDefinition = (index: number): boolean =>
    IN_CRDS.test(paths.slice(0, index + 1).findLast((path) => path.startsWith(root)) ?? '');
  const objects = pieces.flatMap((piece, index) => (isDefinition(index) ? renderedObjects(`# Source: ${piece}`) : []));
  // A chart may have one subchart several times.
  return [
    ...new Map(
      objects.map((object) => [
        JSON.stringify([object.value.kind, valueAt(object.value, ['metadata', 'name'])]),
        object,
      ]),
    ).values(),
  ];
}
