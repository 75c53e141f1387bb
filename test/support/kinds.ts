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

/** Scenarios that hold for several kinds. The kinds take turns, unless the run asks for every pairing. */
export function forKinds(kinds: string[], title: string, declare: (kind: string, test: Scenarios) => void) {
  for (const [place, kind] of kinds.entries()) {
    let turn = 0;
    const hasTurn = () => inject('everyKind') || turn++ % kinds.length === place;
    const titled = (name: string) => `${title.replace('%s', kind)} > ${name}`;
    const scenario: Scenarios = (name, body, timeoutMs) => {
      if (hasTurn()) test(titled(name), body, timeoutMs);
    };
    scenario.for = (rows) => (name, body) => test.for(rows.filter(hasTurn))(titled(name), body);
    declare(kind, scenario);
  }
}
