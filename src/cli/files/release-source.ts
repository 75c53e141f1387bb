// What the arguments of `deploy` and `diff` stand for.
import { readHistory } from '../../activities/release/helm-store.js';
import { lacksNamespace } from '../../activities/release/namespace.js';
import { newSalt } from '../../activities/release/store.js';
import { KubeApi } from '../../kubernetes/api.js';
import { checkVersion, reachCluster } from '../../kubernetes/cluster-check.js';
import { loadKubeconfig } from '../../kubernetes/kubeconfig.js';
import { Transport } from '../../kubernetes/transport.js';
import type { SourceObject } from '../../manifests/objects.js';
import { readReleaseObjects } from '../../manifests/release-objects.js';
import { type ReleaseRequest, readReleaseRequest } from '../../manifests/release-request.js';
import { type Finding, invalidInput } from '../../model/findings.js';
import { type JsonObject, valueAt } from '../../model/json.js';
import { checkNamespace } from '../../pipeline/from-manifests.js';
import type { Content } from '../../release/content.js';
import type { History } from '../../release/history.js';
import { settingsFor } from '../../release/settings.js';
import { type ChartOptions, chartRenderer } from './chart.js';
import { readHelmFlags } from './helm-flags.js';
import { type ManifestOptions, readManifests } from './manifests.js';
import { type ReleaseOptions, releaseFields } from './release-spec.js';
import { kustomize } from './renderer.js';

export type SourceOptions = ReleaseOptions & ManifestOptions & Partial<ChartOptions> & { kustomize?: string };

export interface Draft {
  content: Content;
  history: History;
  /** The namespace has to be created. */
  isHomeless: boolean;
  findings: Finding[];
}

export interface ReleaseSource {
  api: KubeApi;
  context?: string;
  /** The workflow's input, but for its objects. */
  input: JsonObject;
  request: ReleaseRequest;
  /** Reads the release's history and renders. A chart may come out differently each time. It changes nothing. */
  draft: () => Promise<Draft>;
}

export async function openSource(options: SourceOptions, name: string, helmWords: string[]): Promise<ReleaseSource> {
  checkChoice(options, helmWords);
  const { chart } = options;
  const flags = readHelmFlags(helmWords);
  const { fields, locate } = await releaseFields(options, name);
  const files =
    options.kustomize === undefined
      ? await readManifests(options)
      : { objects: await kustomize(options.kustomize), findings: [] };
  const kustomization = files?.objects.find(({ value }) => value.apiVersion.startsWith('kustomize.config.k8s.io/'));
  if (kustomization)
    throw invalidInput(`${kustomization.locate([])}: this is for Kustomize.`, 'Give its folder with -k.');
  if (files && options.namespace !== undefined)
    checkNamespace([{ apply: { manifests: files.objects } }], options.namespace, 'kubectl apply');

  const { HELM_KUBECONTEXT, HELM_NAMESPACE } = chart === undefined ? ({} as NodeJS.ProcessEnv) : process.env;
  const connection = loadKubeconfig({ ...options, context: options.context ?? HELM_KUBECONTEXT });
  const namespace =
    options.namespace ?? (HELM_NAMESPACE || soleNamespace(files?.objects ?? []) || connection.namespace || 'default');
  const input = { ...fields, namespace, ...(flags.switches.has('--create-namespace') && { createNamespace: true }) };
  const { request } = readReleaseRequest({ ...input, toRevision: 0 });
  const fromFiles = files && readReleaseObjects(files.objects, namespace);
  const renderChart =
    chart === undefined ? undefined : await chartRenderer({ ...options, chart, context: connection.context }, flags);
  const api = new KubeApi(new Transport(connection));

  async function draft(): Promise<Draft> {
    checkVersion(await reachCluster(api));
    const history = await readHistory(api, request);
    const rendered = await renderChart?.(api, history);
    const { objects, updatePercents, findings } = fromFiles ?? readReleaseObjects(rendered?.objects ?? [], namespace);
    settingsFor(request, objects, { updatePercents, locate });
    return {
      content: { version: 1, salt: history.ledger?.salt ?? newSalt(), objects, updatePercents, chart: rendered?.chart },
      history,
      isHomeless: await lacksNamespace(api, namespace, objects, request.createNamespace),
      // What a chart's author has left in a template is nothing that its user can act on.
      findings: [
        ...flags.findings,
        ...(files?.findings ?? rendered?.findings ?? []),
        ...findings.filter(({ severity }) => !rendered || severity !== 'info'),
      ],
    };
  }
  return { api, context: connection.context, input, request, draft };
}

function checkChoice({ filename, kustomize: folder, chart, ...rest }: SourceOptions, helmWords: string[]): void {
  const given = [filename && '-f', folder !== undefined && '-k', chart !== undefined && '--chart'].filter(Boolean);
  if (given.length === 0) throw invalidInput('The release has no source.', 'Give -f, -k or --chart.');
  if (given.length > 1)
    throw invalidInput(
      `${given.join(' and ')} cannot be combined.`,
      chart === undefined ? 'Give one.' : "Give a chart's values with --values.",
    );
  const ofCharts = (['version', 'repo', 'values', 'set'] as const).find((flag) => rest[flag] !== undefined);
  if (chart === undefined && (ofCharts ?? helmWords[0]) !== undefined)
    throw invalidInput(
      `${ofCharts ? `--${ofCharts}` : 'What follows the name'} is for Helm, and there is no --chart.`,
      'Leave it out, and repeat -f for each file.',
    );
  if (!filename && (rest.param ?? rest.paramFile))
    throw invalidInput('Parameters need a Template.', 'Give it with -f.');
}

function soleNamespace(objects: SourceObject[]): string | undefined {
  const named = new Set(
    objects.map(({ value }) => valueAt(value, ['metadata', 'namespace'])).filter((name) => typeof name === 'string'),
  );
  return named.size === 1 ? [...named][0] : undefined;
}
