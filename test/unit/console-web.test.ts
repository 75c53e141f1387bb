import fc from 'fast-check';
import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import { describe, expect, test } from 'vitest';
import { change } from '../../src/audit/report/change.js';
import { checks } from '../../src/audit/report/checks.js';
import { type Content, html } from '../../src/audit/report/html.js';
import { cause, otherFindings } from '../../src/audit/report/outcome.js';
import { approvals, request } from '../../src/audit/report/people.js';
import { pods } from '../../src/audit/report/pods.js';
import { timeline } from '../../src/audit/report/timeline.js';
import { traffic } from '../../src/audit/report/traffic.js';
import { changeAtStake } from '../../src/console/web/run/change.js';
import { ReportPart } from '../../src/console/web/shared/report-part.js';
import { BOX, layOut } from '../../src/console/web/stages/layout.js';
import type { RolloutStep } from '../../src/model/steps.js';
import { outlineOf } from '../../src/planning/outline.js';
import { fullRecord } from '../support/report-records.js';

describe("the report's parts in the console", () => {
  const inConsole = (of: Content) => renderToStaticMarkup(createElement(ReportPart, { of }));
  const inReport = (of: Content) => html`${of}`.source;

  /** Leaves out what the two may spell differently: entities, closing tags, and line breaks between elements. */
  const canonical = (source: string) =>
    source
      .replace(/&(amp|lt|gt|quot|#x27);/g, (_, name) => `&#${{ amp: 38, lt: 60, gt: 62, quot: 34, '#x27': 39 }[name]};`)
      .replace(/<(\w+)([^<>]*)\/>/g, '<$1$2></$1>')
      .replace(/(?<=>)\n+|\n+(?=<)/g, '')
      .replaceAll('dateTime=', 'datetime=');

  const record = fullRecord((words) => `${words}"'></svg><script>alert(1)</script>&lt;\u202e\${x}`);
  record.trafficWeights = record.samples.map(({ at }, index) => ({ at, weight: index }));

  test.each(Object.entries({ cause, otherFindings, request, pods, traffic, timeline, checks, approvals, change }))(
    '%s has the same elements and text',
    (_, part) => {
      expect(inReport(part(record))).toContain('<section');
      expect(canonical(inConsole(part(record)))).toBe(canonical(inReport(part(record))));
    },
  );

  test("an open run's chart reaches the present, and that of an ended run does not", () => {
    const now = new Date(Date.parse(record.events.at(-1)!.at) + 48 * 3_600_000).toISOString();
    expect(inConsole(pods({ ...record, endedAt: null }, now))).toContain('>2d</text>');
    expect(inConsole(pods(record, now))).toBe(inConsole(pods(record)));
  });

  test('earlier measurements are folded away, and none is lost', () => {
    const measurements = Array.from({ length: 5 }, (_, n) => ({ ...record.measurements![0]!, message: `seen ${n}` }));
    const [folded, shown] = inConsole(checks({ ...record, measurements }, 2)).split('</details>');
    expect([folded!.match(/seen \d/g), shown!.match(/seen \d/g)]).toEqual([
      ['seen 0', 'seen 1', 'seen 2'],
      ['seen 3', 'seen 4'],
    ]);
  });
});

describe('the graph of stages', () => {
  const rowHeight = () => 26;

  test('has a box for each wave, and no arrow that others imply', () => {
    const stage = (name: string, needs: string[], wave = 1) => ({ name, needs, wave });
    const { boxes, arrows } = layOut(
      [
        stage('constructor', []),
        stage('api', ['constructor'], 2),
        stage('api', ['constructor'], 1),
        stage('api', ['constructor'], 2),
        stage('web', ['constructor', 'api']),
      ],
      rowHeight,
    );
    expect(boxes.map(({ key, after, stages }) => [key, after, stages.length])).toEqual([
      ['constructor', [], 1],
      ['api, wave 1', ['constructor'], 1],
      ['api, wave 2', ['api, wave 1'], 2],
      ['web', ['api, wave 2'], 1],
    ]);
    expect(arrows).toHaveLength(3);
  });

  test('draws every stage once, inside the drawing, clear of the others, and after all that it needs', () => {
    const drawn = fc.record({ needs: fc.uniqueArray(fc.nat(11)), waves: fc.array(fc.nat(2), { minLength: 1 }) });
    const property = fc.property(fc.array(drawn, { minLength: 1, maxLength: 12 }), (specs) => {
      const stages = specs.flatMap(({ needs, waves }, index) =>
        waves.map((wave) => ({ name: `s${index}`, wave, needs: needs.filter((n) => n < index).map((n) => `s${n}`) })),
      );
      const { boxes, width, height } = layOut(stages, rowHeight);
      expect(boxes.flatMap((box) => box.stages)).toHaveLength(stages.length);
      const isBefore = (a, b) => a.x + BOX.width < b.x || a.y + a.height < b.y;
      for (const box of boxes) {
        expect([box.x >= 0, box.y >= 0, box.x + BOX.width <= width, box.y + box.height <= height]).not.toContain(false);
        expect(boxes.filter((other) => other !== box && !isBefore(box, other) && !isBefore(other, box))).toEqual([]);
        expect(boxes.filter((other) => box.stages[0]!.needs.includes(other.name) && !isBefore(other, box))).toEqual([]);
      }
    });
    fc.assert(property, { seed: 1, numRuns: 40 });
  });
});

test("a weight and the pods that it needs are one step of a rollout's outline", () => {
  const steps: RolloutStep[] = [
    { kind: 'pods', halt: { weight: 5 } },
    { kind: 'traffic', move: 'weight', weight: 5 },
    { kind: 'approval', name: 'qa' },
    { kind: 'pods', halt: { percent: 50 } },
  ];
  expect(outlineOf(steps, 0).steps).toEqual(['weight 5', 'approval qa', 'percent 50']);
  expect([0, 1, 2, 3, 4].map((done) => outlineOf(steps, done).done)).toEqual([0, 0, 1, 2, 3]);
});

test("a pipeline's gate shows the stages behind it, and a policy's the change that is signed for", () => {
  const summary = { images: [{ container: 'app of stage web', from: 'web:v1', to: 'web:v2' }], fields: [] };
  const stages = [
    { name: 'web', cluster: 'eu', message: 'Would roll 3 pods.', gate: 'qa' },
    { name: 'later', cluster: 'eu', message: 'Would change 1 object.' },
  ];
  const gates = ['qa', 'policy:prod'].map((name) => ({ id: 'p', name, target: 'pipeline/p', summary }));
  const view: any = { record: { id: 'p', type: 'pipeline' }, status: { stages }, gates };
  const shown = (gate: string) => renderToStaticMarkup(createElement(ReportPart, { of: changeAtStake(view, gate) }));
  expect(shown('qa').match(/Would \w+/g)).toEqual(['Would roll']);
  expect(shown('policy:prod')).toMatch(/app of stage web.*web:v1.*web:v2/s);
});
