import { NO_PLAN } from '../../model/plan.js';
import { exitCode, type Result } from '../../model/result.js';
import type { WorkflowType } from '../../model/workflow-contract.js';
import type { Output } from './output.js';
import { planLines } from './plan.js';
import { withSchedulerReport } from './scheduler.js';
import { orderLines, stageTree } from './stages.js';

const dryRunPlan = (result: Result): string[] => (result.dryRun ? planLines({ ...NO_PLAN, ...result }) : []);

/** What each workflow prints above the line with its outcome. */
const DETAILS: Record<WorkflowType, (result: Result) => string[]> = {
  rollout: dryRunPlan,
  schedulerUpgrade: dryRunPlan,
  apply: () => [],
  pipeline: ({ dryRun, stages = [] }) => (dryRun ? orderLines(stages, Date.now()) : stageTree(stages)),
  release: ({ stages = [] }) => stageTree(stages),
};

/** Prints how a run ended, and gives the exit code. */
export function printResult(output: Output, result: Result): number {
  output.findings(result.findings);
  const lines = [...DETAILS[result.type](result), `${result.outcome ?? 'running'}: ${result.message}`];
  output.print(result, withSchedulerReport(output, result, lines));
  return exitCode(result);
}
