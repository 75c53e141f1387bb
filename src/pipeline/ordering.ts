import type { StageSpec } from '../model/pipeline.js';

/** One stage on one cluster, as far as the order of things goes. */
export interface Slot {
  wave: number;
  /** `failed` waits for a person. `left` has a change that stays, although the pipeline is being undone. */
  state: 'pending' | 'running' | 'done' | 'failed' | 'skipped' | 'undoing' | 'undone' | 'left';
  /** Its change is in the cluster, and an undo would have to take it back. */
  changed: boolean;
  /** Its child has all its pods ready and only watches them, which takes no room under `concurrency`. */
  verifying?: boolean;
}

export interface StageState<S extends Slot = Slot> {
  spec: Pick<StageSpec, 'name' | 'needs' | 'irreversible' | 'takesNoRoom'>;
  slots: S[];
}

function isThrough({ state }: Slot): boolean {
  return state === 'done' || state === 'skipped';
}

export function isFinished({ slots }: StageState): boolean {
  return slots.every(isThrough);
}

export function roomLeft(stages: StageState[], concurrency: number): number {
  const busy = stages
    .flatMap(({ spec, slots }) =>
      slots.filter(({ state }) => state === 'undoing' || (state === 'running' && !spec.takesNoRoom)),
    )
    .filter(({ verifying }) => !verifying);
  return Math.max(0, concurrency - busy.length);
}

/** The unfinished stages whose needs are all finished, however indirect: one that had finished may have to run again. */
export function dueStages<Stage extends StageState>(stages: Stage[]): Stage[] {
  const finished = new Set<string>();
  const due: Stage[] = [];
  for (const stage of stages) {
    if (!stage.spec.needs.every((need) => finished.has(need))) continue;
    if (isFinished(stage)) finished.add(stage.spec.name);
    else due.push(stage);
  }
  return due;
}

/** The earliest wave that is not through. */
export function currentWave<S extends Slot>({ slots }: StageState<S>): S[] {
  const wave = Math.min(...slots.filter((slot) => !isThrough(slot)).map((slot) => slot.wave));
  return slots.filter((slot) => slot.wave === wave);
}

/** `isCleared`: its approval, its window and the soak before this wave let it start. A failure stops every start. */
export function nextToStart<S extends Slot, Stage extends StageState<S>>(
  stages: Stage[],
  concurrency: number,
  isCleared: (stage: Stage) => boolean,
): Stage['slots'] {
  if (stages.some(({ slots }) => slots.some(({ state }) => state === 'failed'))) return [];
  const due = dueStages(stages).filter(isCleared);
  const pending = (takesNoRoom: true | undefined): S[] =>
    due
      .filter(({ spec }) => spec.takesNoRoom === takesNoRoom)
      .flatMap((stage) => currentWave<S>(stage))
      .filter(({ state }) => state === 'pending');
  return [...pending(undefined).slice(0, roomLeft(stages, concurrency)), ...pending(true)];
}

function isOutstanding({ state, changed }: Slot): boolean {
  return changed || state === 'running' || state === 'undoing';
}

/** The stages that any of the chosen ones needs, however indirectly. `stages` is in dependency order. */
function neededBy(stages: StageState[], chosen: (stage: StageState) => boolean): Set<string> {
  const needed = new Set<string>();
  for (const stage of stages.toReversed())
    if (chosen(stage) || needed.has(stage.spec.name)) for (const need of stage.spec.needs) needed.add(need);
  return needed;
}

/** A stage goes back when all that needs it has, and a wave when the later ones have. */
export function nextToUndo<Stage extends StageState>(stages: Stage[], concurrency: number): Stage['slots'] {
  const needed = neededBy(stages, (stage) => stage.slots.some(isOutstanding) || cannotGoBack(stage));
  const free = stages.toReversed().filter(({ spec }) => !spec.irreversible && !needed.has(spec.name));
  const slots = free.flatMap((stage) => {
    const wave = Math.max(...stage.slots.filter(isOutstanding).map((slot) => slot.wave));
    return stage.slots.filter(
      (slot) => slot.wave === wave && slot.changed && !['undoing', 'left'].includes(slot.state),
    );
  });
  return slots.slice(0, roomLeft(stages, concurrency));
}

function cannotGoBack({ spec, slots }: StageState): boolean {
  return slots.some((slot) => slot.state === 'left' || (spec.irreversible && isOutstanding(slot)));
}

/** The stages that an undo will not reach. Their configuration stays too. */
export function beyondUndo(stages: StageState[]): Set<string> {
  return new Set([...stages.filter(cannotGoBack).map(({ spec }) => spec.name), ...neededBy(stages, cannotGoBack)]);
}
