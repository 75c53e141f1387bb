/** Paper is light, whatever the screen prefers. */
const COLOURS = `
:root {
  color-scheme: light;
  --page: #fff; --panel: #f5f6f8; --rule: #dcdfe5; --ink: #171c26; --quiet: #565f70;
  --good: #14693a; --warn: #8f4a00; --bad: #b3202c; --new: #78aef0; --old: #eef0f4; --hatch: #a9b1c0;
  --shortfall: #fcdcdc;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    color-scheme: dark;
    --page: #11151c; --panel: #1a202a; --rule: #303846; --ink: #e9ecf2; --quiet: #a2abbb;
    --good: #62d394; --warn: #f5b556; --bad: #ff9098; --new: #2c62ab; --old: #1d232e; --hatch: #4d586b;
    --shortfall: #5a232b;
  }
}
.good { --tone: var(--good) } .warn { --tone: var(--warn) } .bad { --tone: var(--bad) } .plain { --tone: var(--quiet) }
`;

const TEXT = `
* { box-sizing: border-box; margin: 0; padding: 0 }
body {
  max-width: 60rem; margin: auto; padding: 2.25rem 2rem; background: var(--page); color: var(--ink);
  font: .9375rem/1.5 system-ui, "Segoe UI", "Liberation Sans", sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: anywhere;
}
code, .evidence { font: .875em/1.5 ui-monospace, Menlo, Consolas, "Liberation Mono", monospace }
ul, ol { list-style: none }
h1 { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem .75rem; margin: .4rem 0; font-size: 1.75rem; line-height: 1.25 }
h2 {
  display: flex; align-items: center; gap: .75rem; margin: 1.9rem 0 .75rem;
  color: var(--quiet); font-size: .75rem; letter-spacing: .09em; text-transform: uppercase;
}
h2::after { content: ""; flex: 1; border-top: 1px solid var(--rule) }
h3 { margin: 1.1rem 0 .35rem; font-size: .875rem }
h2 + h3 { margin-top: 0 }
.verdict { padding: .2rem .75rem; border-radius: .4rem; background: var(--tone); color: var(--page); font-size: 1.125rem }
.lead { font-size: 1.0625rem }
.context, .quiet, .note, dt, footer, summary { color: var(--quiet) }
.said, .evidence li { white-space: pre-wrap }
.card { margin-top: .75rem; padding: .8rem 1rem; border-left: 4px solid var(--tone); border-radius: .25rem; background: var(--panel) }
.card h3 { margin: 0 0 .15rem; color: var(--tone) }
.card h3 code { font-size: 1em; font-weight: 700 }
.card p + p { margin-top: .4rem }
.evidence { margin: .5rem 0; padding: .5rem .75rem; border: 1px solid var(--rule); border-radius: .25rem; background: var(--page) }
.facts { display: flex; flex-wrap: wrap; gap: .6rem 2.5rem }
.facts + .facts { margin-top: .6rem }
.facts dt, .inline, .axis-title, footer, summary, thead { font-size: .8125rem }
.inline { display: flex; flex-wrap: wrap; gap: 0 1.1rem }
.inline dt, .inline dd { display: inline }
.inline dt { margin-right: .4em }
.tag { padding: .1rem .4rem; border-radius: .25rem; background: var(--panel) }
table { width: 100%; border-collapse: collapse }
th, td { padding: .35rem .9rem .35rem 0; border-bottom: 1px solid var(--rule); font-weight: 400; text-align: left; vertical-align: baseline }
thead th { color: var(--quiet) }
thead th, td > b { overflow-wrap: normal }
.images div { display: grid; grid-template-columns: 2.4rem minmax(0, 1fr); align-items: baseline }
.images dt { font-size: .8125rem }
.numbers { max-width: 42rem }
.numbers tr > :not(:first-child) { text-align: right; overflow-wrap: normal }
summary { margin-top: .6rem; cursor: pointer }
footer { margin-top: 2.25rem; padding-top: .75rem; border-top: 1px solid var(--rule) }
.number {
  display: inline-block; flex: none; min-width: 1.2rem; padding: 0 .2rem; border-radius: .6rem; white-space: nowrap;
  background: var(--ink); color: var(--page); font-size: .75rem; font-weight: 700; line-height: 1.2rem; text-align: center;
}
`;

/** Hatching and dashes tell the series apart, so that no colour is needed. */
const CHART = `
.legend { display: flex; flex-wrap: wrap; gap: .15rem 1.25rem; margin-top: .5rem; font-size: .8125rem }
.legend li { display: flex; align-items: center; gap: .4rem }
.legend svg { flex: none }
.plot { padding: 2.4rem 5rem 1.6rem 2.5rem }
svg { display: block; overflow: visible }
text { fill: var(--quiet); font-size: 12px }
.middle { text-anchor: middle } .end { text-anchor: end }
.bound { fill: var(--bad); font-weight: 700 }
.halo { fill: var(--ink); stroke: var(--page); stroke-width: 7; stroke-linejoin: round; paint-order: stroke; font-weight: 700 }
.grid { stroke: var(--rule) } .axis { stroke: var(--quiet) }
.old { fill: url(#hatch) } .old-ground { fill: var(--old) } .old-hatch { fill: var(--hatch) } .new { fill: var(--new) }
.shortfall { fill: var(--shortfall) }
.swatch { stroke: var(--quiet) }
.line { fill: none; vector-effect: non-scaling-stroke }
.ready { stroke: var(--ink); stroke-width: 1.25 }
.requested { stroke: var(--ink); stroke-width: 2.75; stroke-dasharray: .1 6; stroke-linecap: round }
.floor { stroke: var(--bad); stroke-width: 2.5; stroke-dasharray: 10 6 }
.ceiling { stroke: var(--bad); stroke-width: 1.25 }
.cut, .pin-text { fill: var(--page) }
.mark { stroke: var(--ink) } .pin { fill: var(--ink) } .pin-text { font-weight: 700 }
.axis-title { color: var(--quiet); text-align: center }
.marks { margin-top: .6rem }
.marks li { display: flex; align-items: baseline; gap: .6rem; margin-top: .25rem; font-size: .875rem }
.marks time { flex: none; color: var(--quiet) }
`;

const TIMELINE = `
.timeline > li { display: grid; grid-template-columns: 8rem 2.25rem minmax(0, 1fr) auto }
.when, .what, .counts { padding: .2rem 0 }
.when, .counts { color: var(--quiet); font-size: .8125rem; line-height: 1.4rem }
.when time, .counts b { color: var(--ink) }
.when span { white-space: nowrap }
.counts { padding-left: 1rem }
.rail { position: relative; display: flex; align-items: start; justify-content: center; padding-top: .3rem }
.rail::before { content: ""; position: absolute; inset: 0 auto; border-left: 1px solid var(--rule) }
.rail span { position: relative }
.dot { width: .55rem; height: .55rem; margin-top: .33rem; border: 1.5px solid var(--quiet); border-radius: 50%; background: var(--page) }
.step .dot { background: var(--quiet) }
.problem .dot { border-color: var(--bad); border-radius: 0; background: var(--bad) }
.problem p { color: var(--bad) }
.problem p, .rollback p, .ended p { font-weight: 700 }
`;

const STAGES = `
.lanes > li { display: grid; grid-template-columns: minmax(0, 13rem) minmax(0, 1fr) 6.5rem; gap: 0 1rem; align-items: center; font-size: .875rem }
.lanes svg { height: 100%; min-height: 1.6rem }
.lanes b { color: var(--tone) }
.bar { fill: var(--tone); stroke: var(--tone); stroke-width: 1.5 }
.bar.undo { fill: var(--page); stroke-dasharray: 4 2 }
.gap { fill: var(--panel) }
.details { margin-top: .5rem }
.details th, .details td:first-of-type { min-width: 7rem }
`;

const MEDIA = `
@media screen and (max-width: 44rem) {
  body { padding: 1.25rem 1rem }
  h1 { font-size: 1.375rem }
  table { font-size: .8125rem }
  th, td { padding-right: .4rem }
  .numbers thead { font-size: .6875rem }
  .plot { padding-right: 1rem; padding-left: 2.25rem }
  .wide-only { display: none }
  .details tr { display: grid; grid-template-columns: minmax(0, 1fr) 7rem; border-bottom: 1px solid var(--rule) }
  .details tr > * { border: 0 }
  .details td:last-child { grid-column: 1 / -1; padding-top: 0 }
  .details thead th:last-child, .details td:empty { display: none }
  .lanes > li { grid-template-columns: minmax(0, 5.5rem) minmax(0, 1fr) 4.5rem; gap: 0 .5rem; font-size: .75rem }
  .timeline > li { grid-template-columns: 3.9rem 2rem minmax(0, 1fr) }
  .when span { display: block; line-height: 1 }
  .when, .rail { grid-row: span 2 }
  .counts { grid-column: 3; padding: 0 }
}
@page { margin: 12mm 14mm }
@media print {
  html { font-size: 13px; print-color-adjust: exact }
  body { max-width: none; padding: 0 }
  .plot { padding: 38px 80px 26px 40px }
  figure, .card, tr, .timeline > li, footer { break-inside: avoid }
  h2, h3 { break-after: avoid }
  details:not([open]) { display: none }
}
`;

export const STYLES = [COLOURS, TEXT, CHART, TIMELINE, STAGES, MEDIA].join('');
