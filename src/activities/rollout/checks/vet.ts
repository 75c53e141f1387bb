import { error, type Finding, findingsOf, isError, Problem, warning } from '../../../model/findings.js';
import type { Request } from '../../../model/request.js';
import { checksOf } from '../../../model/steps.js';
import type { Check } from '../../../model/steps-schema.js';
import type { WorkerConfig } from '../../../model/worker-config.js';
import { allowedUrl } from '../../../planning/checks/http.js';
import { fillQuery, fillUrl, type Subject } from '../../../planning/checks/placeholders.js';
import { serverNamed } from '../../../planning/checks/prometheus.js';
import { askPrometheus } from './prometheus.js';

/** Refuses checks that could never give a verdict. The pods of jobs are tried in the pre-flight, with those of hooks. */
export async function vetChecks(
  request: Request,
  config: WorkerConfig,
  signal?: AbortSignal,
): Promise<{ findings: Finding[] }> {
  const findings = await reviewChecks(request, config, signal);
  if (findings.some(isError)) throw new Problem(...findings.filter(isError));
  return { findings };
}

/** `config` is absent where the worker's configuration is not known, as it may not be to `plan`. */
export async function reviewChecks(
  request: Request,
  config: WorkerConfig | undefined,
  signal?: AbortSignal,
): Promise<Finding[]> {
  const { namespace, target } = request;
  const subject = { namespace, workload: target.name, pods: [`${target.name}-new`] };
  const reviews = checksOf(request).map(async (check) => {
    const findings = await review(check, subject, config, signal).catch(findingsOf);
    return findings.map((finding) => ({ ...finding, message: `Check ${check.name}: ${finding.message}` }));
  });
  return (await Promise.all(reviews)).flat();
}

async function review(
  { prometheus, compare, http }: Check,
  subject: Subject,
  config: WorkerConfig | undefined,
  signal?: AbortSignal,
): Promise<Finding[]> {
  if (http) {
    const url = fillUrl(http.url, subject);
    if (!config) return [unchecked('Its URL')];
    allowedUrl(url, config);
  }
  const { server } = prometheus ?? compare ?? {};
  if (server === undefined) return [];
  const queries = [prometheus?.query, compare?.events, compare?.total].flatMap((query) =>
    query ? fillQuery(query, subject) : [],
  );
  if (!config) return [unchecked('Its server and query')];
  return (await Promise.all(queries.map((query) => tryQuery(server, query, config, signal)))).flat();
}

async function tryQuery(server: string, query: string, config: WorkerConfig, signal?: AbortSignal): Promise<Finding[]> {
  const answer = await askPrometheus(serverNamed(server, config), query, signal);
  if (answer.kind !== 'rejected' && answer.kind !== 'unavailable') return [];
  const said = `Prometheus server ${server} ${answer.why}.`;
  return [
    answer.kind === 'rejected'
      ? error('InvalidInput', said, "Correct it. Prometheus' own web page says what is wrong there.", [query])
      : warning(
          'Unchecked',
          `Its query went unchecked. ${said}`,
          'If that lasts, the rollout will hold at this check.',
        ),
  ];
}

function unchecked(what: string): Finding {
  return warning('Unchecked', `${what} went unchecked.`, "Give the worker's configuration with --config.");
}
