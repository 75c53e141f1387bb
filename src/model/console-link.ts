/** The console's page of a run. With no run id, it is the latest run that has this workflow id. */
export function runPath(workflowId: string, runId?: string): string {
  return `/run?id=${encodeURIComponent(workflowId)}${runId ? `&run=${encodeURIComponent(runId)}` : ''}`;
}

/** `consoleUrl` is from the worker's configuration. */
export function consoleLink(consoleUrl: string, workflowId: string, runId?: string): string {
  return `${consoleUrl.replace(/\/$/, '')}${runPath(workflowId, runId)}`;
}
