import { condition, defineQuery, defineSignal, setHandler, sleep } from '@temporalio/workflow';

/** Starts a timer if its first signal comes alone. With two in one workflow task, it ends at once. */
export async function counter(): Promise<void> {
  let signals = 0;
  setHandler(defineSignal('add'), () => {
    signals++;
  });
  setHandler(defineQuery<number>('count'), () => signals);
  await condition(() => signals > 0);
  if (signals === 1) await sleep('1 hour');
}
