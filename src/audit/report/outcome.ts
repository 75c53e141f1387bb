import type { AuditRecord } from '../../model/audit.js';
import { type Finding, type FindingCode, isError } from '../../model/findings.js';
import type { Outcome } from '../../model/outcomes.js';
import { type Content, html, type Markup } from './html.js';
import { code, section, terms } from './parts.js';

export type Tone = 'good' | 'warn' | 'bad' | 'plain';

type Findings = Pick<AuditRecord, 'findings'>;

const VERDICTS: Record<Outcome | 'open' | 'unknown' | 'dry-run', [string, Tone]> = {
  succeeded: ['Succeeded', 'good'],
  unchanged: ['Unchanged', 'good'],
  refused: ['Refused', 'warn'],
  'rolled-back': ['Rolled back', 'warn'],
  aborted: ['Aborted', 'warn'],
  'rollback-failed': ['Rollback failed', 'bad'],
  failed: ['Failed', 'bad'],
  terminated: ['Terminated', 'bad'],
  'timed-out': ['Timed out', 'bad'],
  superseded: ['Superseded', 'plain'],
  detached: ['Detached', 'plain'],
  open: ['Still running', 'plain'],
  unknown: ['Outcome unknown', 'plain'],
  'dry-run': ['Dry run', 'plain'],
};
const SEVERITIES: Record<Finding['severity'], [string, Tone]> = {
  error: ['Error', 'bad'],
  warning: ['Warning', 'warn'],
  info: ['Note', 'plain'],
};
const TYPE_NAMES: Record<AuditRecord['type'], string> = {
  rollout: 'Rollout',
  schedulerUpgrade: 'Scheduler upgrade',
  apply: 'Apply',
  pipeline: 'Pipeline',
  release: 'Release',
};
/** These end a run, whatever their severity. */
const ENDINGS: FindingCode[] = ['Aborted', 'Superseded', 'Terminated'];

export const isCause = (finding: Finding): boolean => isError(finding) || ENDINGS.includes(finding.code);

export function verdictOf({
  outcome,
  endedAt,
  dryRun,
}: Pick<AuditRecord, 'outcome' | 'endedAt' | 'dryRun'>): [string, Tone] {
  if (outcome === null) return VERDICTS[endedAt === null ? 'open' : 'unknown'];
  return VERDICTS[dryRun && outcome !== 'refused' ? 'dry-run' : outcome];
}

export function titleOf(record: AuditRecord): string {
  return `${verdictOf(record)[0]}: ${record.target ?? record.id}`;
}

export function contextOf({ type, cluster, namespace, dryRun }: AuditRecord): string {
  const context = [
    `${TYPE_NAMES[type]}${dryRun ? ' (dry run)' : ''}`,
    cluster && `cluster ${cluster}`,
    namespace && `namespace ${namespace}`,
  ];
  return context.filter(Boolean).join(' · ');
}

export function incompleteness({ incomplete }: AuditRecord): Content {
  return (
    incomplete !== undefined && html`<p class="card warn"><strong>This record is incomplete.</strong> ${incomplete}</p>`
  );
}

export function heading(record: AuditRecord): Markup {
  const [verdict, tone] = verdictOf(record);
  return html`<header class="${tone}">
    <p class="context">${contextOf(record)}</p>
    <h1><span class="verdict">${verdict}</span> <span>${record.target ?? record.id}</span></h1>
    <p class="lead">${record.message}</p>
  </header>
  ${incompleteness(record)}`;
}

export function identifiers({ id, runId, firstRunId, parentId, targets }: AuditRecord): Markup {
  return terms('inline', [
    ['Workflow', code(id)],
    ['Run', code(runId)],
    ['First run', firstRunId !== runId && code(firstRunId)],
    ['Parent', parentId && code(parentId)],
    ['Controllers', targets.length > 1 && code(targets.join(', '))],
  ]);
}

function quoted(title: string, lines: string[]): Content {
  return (
    lines.length > 0 &&
    html`<ul class="evidence" aria-label="${title}">${lines.map((line) => html`<li>${line}</li>`)}</ul>`
  );
}

export function findingCard({ severity, code: name, message, evidence, log = [], remedy }: Finding): Markup {
  const [label, tone] = SEVERITIES[severity];
  return html`<article class="card ${tone}">
    <h3>${label} ${code(name)}</h3>
    <p class="said">${message}</p>
    ${quoted('Evidence', evidence)}${quoted('Last output', log)}
    ${remedy && html`<p><strong>Remedy.</strong> ${remedy}</p>`}
  </article>`;
}

function findingSection(title: string, { findings }: Findings, wanted: (finding: Finding) => boolean): Content {
  const cards = findings.filter(wanted).map(findingCard);
  return cards.length > 0 && section(title, cards);
}

export const cause = (record: Findings): Content => findingSection('Cause', record, isCause);
export const otherFindings = (record: Findings): Content =>
  findingSection('Warnings and notes', record, (finding) => !isCause(finding));
