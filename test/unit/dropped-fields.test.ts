import { expect, test } from 'vitest';
import { droppedFields } from '../../src/manifests/dropped-fields.js';

test.for([
  [{ a: { b: 1 } }, { a: {} }, ['a.b']],
  [{ a: { b: { c: 1 } } }, {}, ['a']],
  [{ a: 0.5 }, { a: '500m', b: 'default' }, []],
  [{ a: false, b: '', c: [], d: { e: {} }, f: null, status: { g: 1 } }, {}, []],
  [{ list: [{ name: 'a' }, { name: 'b', x: 1 }] }, { list: [{ name: 'a', x: 1 }, { name: 'b' }] }, ['list[1].x']],
  [{ list: [{ name: 'a', x: 1 }] }, { list: [{ name: 'injected' }, { name: 'a', x: 1 }] }, []],
  [{ list: [{ name: 'a', x: 1 }] }, { list: [{ name: 'injected', x: 1 }, { name: 'a' }] }, ['list[0].x']],
  [{ constructor: 1 }, {}, ['constructor']],
] as [object, object, string[]][])('%j came back as %j', ([sent, returned, paths]) => {
  expect(droppedFields(sent, returned)).toEqual(paths);
});
