import { isNews, operationFor } from '../../../activities/release/choose.js';
import { changesIn } from '../../../activities/release/plan.js';
import { reviewRelease } from '../../../activities/release/review.js';
import { asWarning, isError, warning } from '../../../model/findings.js';
import { labelOfObject } from '../../../model/object-kinds.js';
import { EXIT } from '../../../model/result.js';
import { lastGood, nextNumber } from '../../../release/history.js';
import { openSource, type SourceOptions } from '../../files/release-source.js';
import { diffLines, withDiff } from '../../views/diff.js';
import type { Output } from '../../views/output.js';
import { throwAsProblem } from '../shared/api-problem.js';

export async function diff(
  options: SourceOptions,
  output: Output,
  name: string,
  ...helmWords: string[]
): Promise<number> {
  output.subject = { type: 'release' };
  const { api, request, draft } = await openSource(options, name, helmWords);
  const subject = { namespace: request.namespace, target: `release/${name}` };
  output.subject = { type: 'release', ...subject };
  output.say(`Cluster at ${api.server}, namespace ${subject.namespace}, ${subject.target}`);

  const { content, history, isHomeless, findings: fromFiles } = await draft().catch(throwAsProblem);
  output.keep(fromFiles);
  const proposed = {
    request,
    source: request,
    content,
    history,
    isHomeless,
    operation: operationFor(history, content),
  };
  const review = await reviewRelease({ api }, proposed).catch(throwAsProblem);
  const { open } = history.ledger ?? {};
  const findings = [
    // Whoever is in the way now may have finished by the time of the deploy.
    ...review.findings.map((finding) => (finding.code === 'Busy' ? asWarning(finding) : finding)),
    ...(open
      ? [
          warning(
            'Busy',
            `Workflow ${open.workflow.workflowId} has begun revision ${open.number}, and has not finished it.`,
          ),
        ]
      : []),
  ];
  const objects = changesIn(review, request.prune).map(withDiff);
  const previous = lastGood(history)?.number ?? null;
  const isDue = objects.length > 0 || (await isNews(api, history, content));
  const document = {
    schemaVersion: 1,
    ...subject,
    unchanged: objects.length === 0,
    revision: isDue ? nextNumber(history, content.chart !== undefined) : previous,
    previous,
    objects,
    workloads: [...review.workloads].map(([workload, { report }]) => ({
      target: labelOfObject(workload),
      namespace: workload.metadata.namespace,
      ...report,
    })),
    findings,
  };
  output.print(document, diffLines(document));
  output.findings(findings);
  return findings.some(isError) ? EXIT.badInput : EXIT.ok;
}
