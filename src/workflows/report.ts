import { proxySinks } from '@temporalio/workflow';
import type { Happening, ReportSinks, Subject } from '../model/happening.js';

const { rollward } = proxySinks<ReportSinks>();

/** For the worker's log and metrics. A sink leaves nothing in the history, and is silent during a replay. */
export function report({ type, namespace, target }: Subject, happening: Happening): void {
  rollward.report({ type, namespace, target }, happening);
}
