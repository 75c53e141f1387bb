import { expect, test } from 'vitest';
import { judgeAnswer, readAnswer } from '../../src/planning/checks/prometheus.js';

test.for([
  [['receive series from Addr: 10.0.0.7:10901: rpc error: code = Unavailable'], 'inconclusive'],
  [['PromQL info: metric might not be a counter', 'No StoreAPIs matched for this query'], 'inconclusive'],
  [['PromQL info: metric might not be a counter', 'PromQL warning: bucket label "le" is missing'], 'passed'],
  [[], 'passed'],
] as const)('an answer with the warnings %j is %s', ([warnings, verdict]) => {
  const body = JSON.stringify({ status: 'success', data: { resultType: 'scalar', result: [0, '0'] }, warnings });
  const reading = judgeAnswer(readAnswer(200, body), { server: 'main', max: 1 });
  expect([reading.verdict, reading.message.includes('10.0.0.7')]).toEqual([verdict, false]);
});
