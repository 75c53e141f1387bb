import { proxySinks } from '@temporalio/workflow';
import type { RunEvent, ReportSinks, Subject } from '../../model/events.js';

const { rollward } = proxySinks<ReportSinks>();

/** For the worker's log and metrics. A sink leaves nothing in the history, and is silent during a replay. */
export function report({ type, namespace, target }: Subject, event: RunEvent): void {
  rollward.report({ type, namespace, target }, event);
}
