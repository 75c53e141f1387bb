import { type ReactNode, useMemo } from 'react';
import { Link } from 'wouter';
import { toneOf } from '../../../audit/report/stages.js';
import { runPath } from '../../../model/console-link.js';
import type { StageStatus } from '../../../model/pipeline.js';
import { newsOf, stateOf } from '../../../model/stage-state.js';
import type { Look } from '../shared/parts.js';
import { BOX, type Box, layOut } from './layout.js';

const URGENCY: Look[] = ['bad', 'warn', 'busy', 'plain', 'good'];

/** In pixels. A row has one line, or two if its words are long. */
const rowHeight = (stage: StageStatus): number => (stage.cluster.length + stateOf(stage).length > 20 ? 46 : 26);

function lookOf({ outcome, waitingFor, gate, child }: StageStatus): Look {
  if (child?.held === true || (outcome !== null && waitingFor === 'resume')) return 'bad';
  if (gate ?? child?.gate) return 'warn';
  return waitingFor === 'pods' || waitingFor === 'delay' ? 'busy' : toneOf(outcome);
}

function Placement({ stage, namesCluster }: { stage: StageStatus; namesCluster: boolean }): ReactNode {
  const { name, cluster, id, undoId } = stage;
  const childId = undoId ?? id;
  const state = stateOf(stage);
  const words = (
    <>
      <span className="unseen">{name} </span>
      {namesCluster && `${cluster}: `}
      <b>{state}</b>
    </>
  );
  return (
    <li className={lookOf(stage)} style={{ height: rowHeight(stage) }} title={[state, newsOf(stage)].join('\n').trim()}>
      {childId ? <Link href={runPath(childId)}>{words}</Link> : <span>{words}</span>}
    </li>
  );
}

function StageBox({ box, namesClusters }: { box: Box<StageStatus>; namesClusters: boolean }): ReactNode {
  const { name, wave, after, stages, x, y, height } = box;
  const look = URGENCY.find((each) => stages.some((stage) => lookOf(stage) === each));
  return (
    <li className={`box ${look ?? 'plain'}`} style={{ left: x, top: y, width: BOX.width, height }}>
      <h3 title={name}>
        <span>{name}</span> {wave !== undefined && <small>wave {wave}</small>}
      </h3>
      {after.length > 0 && <p className="after">after {after.join('; ')}</p>}
      <ul>
        {stages.map((stage) => (
          <Placement key={stage.cluster} stage={stage} namesCluster={namesClusters} />
        ))}
      </ul>
    </li>
  );
}

/** On a phone, and for a screen reader, it is a list in which each stage names those before it. */
export function StageGraph({ stages }: { stages: StageStatus[] }): ReactNode {
  const { boxes, arrows, width, height } = useMemo(() => layOut(stages, rowHeight), [stages]);
  const namesClusters = new Set(stages.map(({ cluster }) => cluster)).size > 1;
  return (
    <div className="graph" role="group" aria-label="Graph of the stages" tabIndex={0}>
      <div style={{ width, height }}>
        <svg aria-hidden="true" width={width} height={height}>
          <marker id="arrowhead" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="5" markerHeight="5" orient="auto">
            <path d="M0 0L8 4L0 8Z" />
          </marker>
          {arrows.map((path) => (
            <path key={path} className="arrow" d={path} markerEnd="url(#arrowhead)" />
          ))}
        </svg>
        <ol>
          {boxes.map((box) => (
            <StageBox key={box.key} box={box} namesClusters={namesClusters} />
          ))}
        </ol>
      </div>
    </div>
  );
}
