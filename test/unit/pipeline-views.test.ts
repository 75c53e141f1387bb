import { describe, expect, it } from 'vitest';
import { recordOf } from '../../src/audit/record.js';
import { renderReport } from '../../src/audit/report/index.js';
import { statsOf } from '../../src/audit/stats.js';
import { orderLines, stageTree } from '../../src/cli/views/stages.js';
import { stageCommands } from '../../src/cli/views/status.js';
import type { StageStatus } from '../../src/model/pipeline.js';

function stage(name: string, needs: string[], more: Partial<StageStatus> = {}): StageStatus {
  return {
    name,
    needs,
    cluster: 'eu',
    type: 'rollout',
    wave: 1,
    id: null,
    outcome: null,
    waitingFor: 'stage',
    message: '',
    ...more,
  };
}
const DONE = { id: 'child', outcome: 'succeeded', waitingFor: null } as const;

describe("a pipeline's stages on the terminal", () => {
  const stages = [
    stage('config', [], DONE),
    stage('api', ['config'], {
      id: 'p/api',
      waitingFor: 'pods',
      message: 'Stalled.',
      child: { waitingFor: 'resume', held: true },
    }),
    stage('web', ['config'], { waitingFor: 'approval', gate: 'go' }),
    stage('docs', ['config'], { id: 'p/docs', outcome: 'rolled-back', waitingFor: 'resume' }),
    stage('last', ['config', 'api']),
  ];

  it('are a tree that says what each waits for', () => {
    expect(stageTree(stages)).toEqual([
      'config    succeeded',
      '├ api     held: Stalled.',
      '│ └ last  waits for api',
      '├ web     waits for approval go',
      '└ docs    rolled-back, waits for retry or skip',
    ]);
  });

  it('each give their own next command', () => {
    expect(stageCommands({ id: 'p', stages } as any).map((line) => line.split('rollward ')[1])).toEqual([
      'resume p/api',
      'approve p --step go',
      'pipeline retry p docs',
      'pipeline skip p docs',
    ]);
  });

  it('fit a screen when there are 500, and the rest are counted', () => {
    const running = { id: 'child', waitingFor: 'pods' } as const;
    const chain = Array.from({ length: 500 }, (_, n) =>
      stage(`s${n}`, n > 0 ? [`s${n - 1}`] : [], n < 300 ? DONE : n === 300 ? running : {}),
    );
    const lines = stageTree(chain, 10);
    expect(lines).toHaveLength(10);
    expect(lines[2]).toMatch(/^ {1,12}└ s300 +running$/);
    expect(lines.at(-1)).toBe('And 491 more stages: 298 succeeded, 193 to come.');
  });

  it('are planned by level, with the next opening', () => {
    const plan = [stage('a', []), stage('b', ['a'], { opensAt: '2026-01-12T08:00:00.000Z' }), stage('c', [])];
    expect(orderLines(plan, Date.parse('2026-01-12T06:30Z'))).toEqual([
      '1. a (rollout)',
      '1. c (rollout)',
      '2. b (rollout; after a)',
      '   Its window next opens at 2026-01-12T08:00Z, in 1h30m.',
    ]);
  });
});

describe("a terminated pipeline's record", () => {
  const base64 = (text: string) => Buffer.from(text).toString('base64');
  const payloads = (value: unknown) => ({
    payloads: [{ metadata: { encoding: base64('json/plain') }, data: base64(JSON.stringify(value)) }],
  });
  const at = (second: number) => `2026-01-12T08:00:0${second}.000Z`;
  const event = (second: number, name: string, attributes: object) => ({
    eventId: String(second),
    eventTime: at(second),
    [`${name}EventAttributes`]: attributes,
  });
  const [id, child] = ['pipeline/eu/up', 'pipeline/eu/up/web/us/token'];
  const started = { workflowType: { name: 'pipeline' }, taskQueue: { name: 'rollward-eu' } };
  const runs = [
    [
      event(0, 'workflowExecutionStarted', started),
      event(1, 'childWorkflowExecutionStarted', { workflowExecution: { workflowId: child } }),
      event(2, 'workflowExecutionContinuedAsNew', {}),
    ],
    [
      event(3, 'workflowExecutionStarted', started),
      event(4, 'activityTaskScheduled', {
        activityType: { name: 'awaitChild' },
        input: payloads({ workflowId: child }),
      }),
      event(5, 'activityTaskCompleted', {
        scheduledEventId: '4',
        result: payloads({ result: { outcome: 'succeeded', message: '<b>' } }),
      }),
      event(6, 'childWorkflowExecutionStarted', { workflowExecution: { workflowId: `${child}/undo` } }),
      event(7, 'workflowExecutionTerminated', {}),
    ],
  ];
  const record = recordOf(runs.map((events, run) => ({ workflowId: id, runId: `run-${run}`, events })));

  it('has each child and undo, across a continue-as-new', () => {
    expect(record.message).toBe('The pipeline may be left half way.');
    expect(record.stages).toMatchObject([
      {
        name: 'web',
        cluster: 'us',
        outcome: 'succeeded',
        runs: [
          { undo: false, startedAt: at(1), endedAt: at(5) },
          { undo: true, startedAt: at(6), endedAt: null },
        ],
      },
    ]);
  });

  it('is drawn with a bar for each, and is no rollout in the figures', () => {
    const page = renderReport(record);
    expect(page.match(/class="bar [^"]*"/g)).toEqual(['class="bar good"', 'class="bar plain undo"']);
    expect(page).toContain('&#60;b&#62;');
    expect(statsOf([{ ...record, outcome: 'succeeded' }], { until: Date.now() })).toMatchObject({
      rollouts: 0,
      leftOut: 1,
    });
  });
});
