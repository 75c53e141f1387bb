// Where each stage of a pipeline or a release is drawn.
import { Graph, layout } from '@dagrejs/dagre';
import { groupBy, sum } from '../../../model/json.js';
import type { StageStatus } from '../../../model/pipeline.js';

type Placed = Pick<StageStatus, 'name' | 'needs' | 'wave'>;

/** One wave of one stage, with a row for each cluster. Sizes are in pixels, from the top left corner. */
export interface Box<Stage> {
  key: string;
  name: string;
  /** Only if the stage has several. */
  wave?: number;
  /** The keys of the boxes that must finish first, without those that another of them already waits for. */
  after: string[];
  stages: Stage[];
  x: number;
  y: number;
  height: number;
}

export interface Drawing<Stage> {
  boxes: Box<Stage>[];
  /** SVG paths. */
  arrows: string[];
  width: number;
  height: number;
}

export const BOX = { width: 224, head: 38 };
/** Wider than this, a graph is drawn downwards if that makes it narrower. */
const ROOM = 1280;

type Unplaced<Stage> = Omit<Box<Stage>, 'x' | 'y'>;

/** Each stage must come after those that it needs. */
function boxesOf<Stage extends Placed>(all: Stage[], rowHeight: (stage: Stage) => number): Unplaced<Stage>[] {
  const lastWaves = new Map<string, string>();
  const ancestors = new Map<string, Set<string>>();
  return [...groupBy(all, ({ name }) => name)].flatMap(([name, placements]) => {
    const waves = [...groupBy(placements, ({ wave }) => wave)].sort(([a], [b]) => a - b);
    return waves.map(([wave, stages], index) => {
      const key = waves.length > 1 ? `${name}, wave ${wave}` : name;
      const needs = (index > 0 ? [name] : (stages[0]?.needs ?? [])).flatMap((need) => lastWaves.get(need) ?? []);
      const implied = new Set(needs.flatMap((need) => [...(ancestors.get(need) ?? [])]));
      ancestors.set(key, new Set([...implied, ...needs]));
      lastWaves.set(name, key);
      const after = needs.filter((need) => !implied.has(need));
      const height = BOX.head + sum(stages.map(rowHeight));
      return { key, name, wave: waves.length > 1 ? wave : undefined, after, stages, height };
    });
  });
}

interface Point {
  x: number;
  y: number;
}

/** From the side of one box to the side of the next, through the gaps that the layout has left between. */
function arrow(points: Point[], isSideways: boolean): string {
  return points
    .map(({ x, y }, index) => {
      const from = points[index - 1];
      if (!from) return `M${x} ${y}`;
      const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2];
      return isSideways ? `C${midX} ${from.y} ${midX} ${y} ${x} ${y}` : `C${from.x} ${midY} ${x} ${midY} ${x} ${y}`;
    })
    .join('');
}

function draw<Stage>(boxes: Unplaced<Stage>[], isSideways: boolean): Drawing<Stage> {
  const graph = new Graph<object, Partial<Point> & { width: number; height: number }, { points?: Point[] }>();
  const whole = { rankdir: isSideways ? 'LR' : 'TB', ranksep: 48, nodesep: 16, width: 0, height: 0 };
  graph.setGraph(whole);
  // The graph keeps its nodes in a plain object, where a name such as "constructor" is taken.
  const idOf = (key: string): string => `box ${key}`;
  for (const { key, height } of boxes) graph.setNode(idOf(key), { width: BOX.width, height });
  for (const { key, after } of boxes) for (const need of after) graph.setEdge(idOf(need), idOf(key), {});
  layout(graph);

  const side = (id: string, sign: number): Point => {
    const { x = 0, y = 0, width, height } = graph.node(id);
    return isSideways ? { x: x + (sign * width) / 2, y } : { x, y: y + (sign * height) / 2 };
  };
  return {
    boxes: boxes.map((box) => {
      const { x = 0, y = 0 } = graph.node(idOf(box.key));
      return { ...box, x: x - BOX.width / 2, y: y - box.height / 2 };
    }),
    arrows: graph.edges().map((edge) => {
      const { points = [] } = graph.edge(edge);
      const between = points.length > 3 ? points.slice(1, -1) : [];
      return arrow([side(edge.v, 1), ...between, side(edge.w, -1)], isSideways);
    }),
    width: whole.width,
    height: whole.height,
  };
}

export function layOut<Stage extends Placed>(stages: Stage[], rowHeight: (stage: Stage) => number): Drawing<Stage> {
  const boxes = boxesOf(stages, rowHeight);
  const sideways = draw(boxes, true);
  if (sideways.width <= ROOM) return sideways;
  const downwards = draw(boxes, false);
  return downwards.width < sideways.width ? downwards : sideways;
}
