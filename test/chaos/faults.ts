import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.js';
import { answer, isWorkloadWrite, isWrite, type Seen } from '../support/proxy.js';
import type { Crew, Hand, Interceptor } from './crew.js';
import type { Fault, FaultType } from './draw.js';
import type { Lab } from './lab.js';
import { isTask } from './referee/replay.js';
import { hasEnded } from './referee/story.js';
import type { Stage } from './stage.js';

interface Request {
  hand: Hand;
  seen: Seen;
  response: ServerResponse;
  forward: () => Promise<number>;
}

export interface Hit {
  at: number;
  type: FaultType;
  what: string;
}

const EXPIRED = { type: 'ERROR', object: { kind: 'Status', code: 410, message: 'too old resource version' } };
const PROCESS_FAULTS: FaultType[] = ['worker-kill', 'worker-stop', 'temporal-restart', 'api-restart'];
/** These need nothing of Rollward's, and so can strike before its first write. */
const FROM_THE_START: FaultType[] = ['abort', 'pause', 'second-rollout', 'pod-deleted', 'autoscaler'];

const describe = ({ method, url }: Seen) => `${method} ${url.replace(/.*\/namespaces\/[^/]+\/|\?.*/g, '')}`;

/** Strikes one run with its faults, each at the write that it was drawn for. */
export class Faults {
  /** What struck while a rollout was open. */
  readonly hits: Hit[] = [];
  readonly #lab: Lab;
  readonly #crew: Crew;
  readonly #stage: Stage;
  readonly #armed: Set<Fault>;
  /** Faults that spoil several requests in a row, and how many are left. */
  readonly #bursts = new Map<FaultType, number>();
  readonly #watches = new Map<ServerResponse, Readable>();
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #ended = new AbortController();
  #failure: Error | undefined;
  #writes = 0;

  constructor(lab: Lab, crew: Crew, stage: Stage) {
    this.#lab = lab;
    this.#crew = crew;
    this.#stage = stage;
    this.#armed = new Set(stage.draw.faults);
  }

  readonly intercept: Interceptor = (hand, seen, response, forward) => {
    const request = { hand, seen, response, forward };
    if (seen.url.includes('watch=true')) {
      response.once('pipe', (source) => this.#watches.set(response, source));
      response.once('close', () => this.#watches.delete(response));
    }
    if (!this.#isOpen()) return false;
    if (isWrite(seen)) {
      this.#writes++;
      for (const fault of this.#armed) {
        if (fault.write > this.#writes || !this.#suits(fault, seen)) continue;
        this.#armed.delete(fault);
        if (this.#strike(fault, request)) return true;
      }
    }
    return this.#spoil(request);
  };

  begin() {
    for (const fault of this.#armed) {
      if (fault.write > 0 || !FROM_THE_START.includes(fault.type)) continue;
      this.#armed.delete(fault);
      this.#later(fault, () => this.#meddle(fault));
    }
  }

  /** Delivers the writes that are still held back, and waits until every fault is over. */
  async end() {
    this.#ended.abort();
    await Promise.all(this.#underWay);
    if (this.#failure) throw this.#failure;
  }

  #isOpen() {
    return !hasEnded(this.#stage.story) && !this.#ended.signal.aborted;
  }

  #suits({ type, aim = '' }: Fault, seen: Seen) {
    if (!describe(seen).startsWith(aim)) return false;
    // No client can fence a creation whose reply it will never see.
    if (type === 'late-write') return isWorkloadWrite(seen) && seen.method !== 'POST';
    if (type.startsWith('watch-')) return this.#watches.size > 0;
    return type !== 'worker-stop' || !this.#lab.isBusy();
  }

  /** Gives true if it has taken the request over. */
  #strike(fault: Fault, request: Request) {
    const { type, count = 1 } = fault;
    if (type === 'worker-stop' || type === 'late-write') {
      this.#track(type === 'worker-stop' ? this.#freeze(fault, request) : this.#delay(fault, request));
      return true;
    }
    if (type.startsWith('http-') || type === 'lost-reply') this.#bursts.set(type, count);
    else if (PROCESS_FAULTS.includes(type)) this.#later(fault, () => this.#crash(fault, request.hand));
    else this.#later(fault, () => this.#meddle(fault));
    return false;
  }

  #spoil({ seen, response, forward }: Request) {
    const [type, left] =
      [...this.#bursts].find(([type, left]) => left > 0 && (type !== 'lost-reply' || isWrite(seen))) ?? [];
    if (!type) return false;
    this.#bursts.set(type, left! - 1);
    this.#hit(type, describe(seen));
    // The client backs off for up to a second before it repeats the request.
    this.#stage.story.delays.push({ type, from: Date.now(), to: Date.now() + 1000 });
    if (type === 'http-429') return answer(response, 429, { message: 'Too many requests.' }, { 'retry-after': '0' });
    if (type === 'http-500') return answer(response, 500, { message: 'etcdserver: leader changed' });
    response.destroy();
    this.#track(forward());
    return true;
  }

  /** The worker is frozen between its check of the lock and its write, which arrives when it wakes. */
  #freeze(fault: Fault, { hand, seen, forward }: Request) {
    return this.#lab.disrupt(fault.type, async () => {
      hand.signal('SIGSTOP');
      this.#hit(fault.type, `holding ${describe(seen)}`);
      if (fault.abort) this.#track(this.#meddle({ ...fault, type: 'abort' }));
      await sleep(fault.lastsMs);
      const delivered = forward();
      hand.signal('SIGCONT');
      this.#hit(fault.type, `woke, and its write got ${await delivered}`);
      // Only its sender can take back a creation that came too late, so the next fault must not kill it at once.
      if (seen.method === 'POST') await sleep(1500);
    });
  }

  /** The write stays in the network. Its sender gets a reset, at once or after an abort, and is free to repeat it. */
  async #delay(fault: Fault, { seen, response, forward }: Request) {
    const delay = { type: fault.type, from: Date.now(), to: Infinity };
    this.#hit(fault.type, `holding ${describe(seen)}`);
    if (fault.abort) {
      this.#stage.story.delays.push(delay);
      await this.#meddle({ ...fault, type: 'abort' });
      // Long enough for a heartbeat to bring the cancellation.
      await sleep(1500);
      delay.to = Date.now();
    }
    response.destroy();
    await sleep(fault.lastsMs, undefined, { signal: this.#ended.signal }).catch(() => undefined);
    const status = await eventually('the API server takes the late write', () =>
      forward().then((status) => status > 0 && status < 500 && status !== 429 && status),
    );
    this.#hit(fault.type, `delivered, and got ${status}`);
  }

  async #crash({ type, count }: Fault, hand: Hand) {
    while (this.#lab.isBusy()) await this.#lab.calm();
    if (!this.#isOpen()) return;
    const victims = count === 1 ? [hand] : this.#crew.hands;
    this.#hit(type, type === 'worker-kill' ? `${victims.length} of ${this.#crew.hands.length}` : '');
    await this.#lab.disrupt(type, async () => {
      if (type === 'api-restart') await this.#lab.sandbox.restartApiServer();
      else if (type === 'temporal-restart') await this.#lab.restartTemporal();
      else await Promise.all(victims.map((victim) => victim.replace()));
    });
  }

  async #meddle({ type, count = 1, pick = 0, lastsMs, image, onConflict, finish = false }: Fault) {
    const stage = this.#stage;
    if (type === 'abort' || type === 'pause') {
      const at = Date.now();
      if (await stage.signal(type)) this.hits.push({ at, type, what: '' });
      if (type === 'pause') await sleep(lastsMs).then(() => stage.signal('resume'));
    } else if (type === 'second-rollout') {
      this.#hit(type, `${image}, ${onConflict}`);
      await stage.start(image!, onConflict);
    } else if (type === 'route-reapplied') {
      this.#hit(type, '');
      await stage.reapplyRoute();
    } else if (type === 'recover') {
      const at = Date.now();
      if (await stage.recover(finish)) this.hits.push({ at, type, what: finish ? '--finish' : '--revert' });
    } else if (type === 'autoscaler') {
      const size = Math.max(1, stage.draw.size + count);
      this.#hit(type, `to ${size}`);
      await stage.resize(size);
    } else if (type === 'pod-deleted') {
      const pods = stage.ledger.objects('Pod').filter((pod) => !pod.metadata.deletionTimestamp && !isTask(pod));
      for (const pod of pods.splice(Math.floor((pick * pods.length) / 100), count)) {
        this.#hit(type, pod.metadata.name);
        await stage.deletePod(pod);
      }
    } else if (this.#watches.size > 0) {
      this.#hit(type, `${this.#watches.size} watches`);
      for (const [response, source] of this.#watches) {
        source.unpipe(response);
        if (type === 'watch-broken') response.destroy();
        else response.end(`${JSON.stringify(EXPIRED)}\n`);
      }
      this.#watches.clear();
    }
  }

  #later({ delayMs }: Fault, action: () => Promise<unknown>) {
    this.#track(sleep(delayMs).then(() => this.#isOpen() && action()));
  }

  #track(action: Promise<unknown>) {
    this.#underWay.add(action.catch((thrown: unknown) => (this.#failure ??= thrown as Error)));
  }

  #hit(type: FaultType, what: string) {
    this.hits.push({ at: Date.now(), type, what });
  }
}
