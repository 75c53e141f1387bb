import { createHash } from 'node:crypto';
import type { AuditRecord } from '../../model/audit.js';
import { hasStages } from '../../model/workflow-contract.js';
import { change, releaseChange } from './change.js';
import { checks } from './checks.js';
import { type Content, html, Markup } from './html.js';
import { cause, heading, identifiers, otherFindings, titleOf } from './outcome.js';
import { approvals, request } from './people.js';
import { pods } from './pods.js';
import { pruned, revision } from './release.js';
import { stages } from './stages.js';
import { STYLES } from './styles.js';
import { timeline } from './timeline.js';
import { traffic } from './traffic.js';

/** The page, from top to bottom. A section that has nothing to say gives nothing. */
const SECTIONS: ((record: AuditRecord) => Content)[] = [
  heading,
  cause,
  request,
  revision,
  releaseChange,
  pruned,
  stages,
  pods,
  traffic,
  timeline,
  checks,
  approvals,
  change,
  otherFindings,
];

const STYLE_SHEET = new Markup([STYLES]);

/** The browser runs no script, loads nothing, and applies no styles but these. */
const POLICY = [
  "default-src 'none'",
  `style-src 'sha256-${createHash('sha256').update(STYLE_SHEET.source).digest('base64')}'`,
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

const PODS_NOTE =
  'Pod counts are those that a worker saw and reported. The chart holds each until the next, also while no worker was watching.';
const PIPELINE_NOTE = "Each stage has a report of its own, under its child workflow's id.";

function footer(record: AuditRecord): Markup {
  const { type } = record;
  return html`<footer>
    ${identifiers(record)}
    <p>Made by Rollward from the run's Temporal history. ${hasStages(type) ? PIPELINE_NOTE : type !== 'apply' && PODS_NOTE}</p>
  </footer>`;
}

/** One self-contained HTML page. The same record always gives the same bytes. */
export function renderReport(record: AuditRecord): string {
  return html`<!doctype html>
    <html lang="en">
    <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="${new Markup([POLICY])}">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <title>${titleOf(record)}</title>
      <style>${STYLE_SHEET}</style>
    </head>
    <body><main>${SECTIONS.map((section) => section(record))}</main>${footer(record)}</body>
    </html>
  `.source;
}
