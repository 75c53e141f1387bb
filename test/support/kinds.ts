import { createHash } from 'node:crypto';
import { inject } from 'vitest';
import { test, type World } from './world.js';

declare module 'vitest' {
  export interface ProvidedContext {
    everyKind: boolean;
  }
}

interface Scenarios {
  (name: string, body: (context: { world: World }) => Promise<void>, timeoutMs?: number): void;
  for<Row>(rows: Row[]): (name: string, body: (row: Row, context: { world: World }) => Promise<void>) => void;
}

/** Chosen so that the kinds have even shares in each group. Another value gives other pairings. */
const SALT = '2461';

/**
 * Scenarios that hold for several kinds. Each runs with one of them, unless the run asks for every pairing. A hash of
 * its name and row chooses, so no other scenario affects the choice, and neither may depend on the kind.
 */
export function forKinds(kinds: string[], title: string, declare: (kind: string, test: Scenarios) => void) {
  for (const [place, kind] of kinds.entries()) {
    const isChosen = (...scenario: unknown[]) =>
      inject('everyKind') ||
      createHash('sha256')
        .update(SALT + JSON.stringify(scenario))
        .digest()
        .readUInt32BE() %
        kinds.length ===
        place;
    const titled = (name: string) => `${title.replace('%s', kind)} > ${name}`;
    const scenario: Scenarios = (name, body, timeoutMs) => {
      if (isChosen(name)) test(titled(name), body, timeoutMs);
    };
    scenario.for = (rows) => (name, body) => test.for(rows.filter((row) => isChosen(name, row)))(titled(name), body);
    declare(kind, scenario);
  }
}

/** For a table whose rows vary one behaviour: the rows at these places, unless the run asks for every pairing. */
export function only<Row>(places: number[], rows: Row[]) {
  return rows.filter((_, place) => inject('everyKind') || places.includes(place));
}

/** For a further scenario of a behaviour that another one shows. It is declared only if the run asks for every pairing. */
export function thorough<Declare>(declare: Declare) {
  return inject('everyKind') ? declare : ((() => undefined) as Declare);
}
