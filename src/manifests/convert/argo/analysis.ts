import { z } from 'zod';
import type { Path } from '../../../model/json.js';
import { nameOf, type SourceObject } from '../../objects.js';
import { Draft } from '../draft.js';
import { type Arguments, convertMetric, type Metric } from './metric.js';
import { isArgo, isNamed, loseAllBut, namespaceOf, read } from './parts.js';

const name = z.string('a name');
const value = z.union([z.string(), z.number(), z.boolean()], 'text').optional();

/** Turns the analyses of one Rollout into checks, from the templates that are in the same files. */
export class Analyses {
  readonly used = new Set<SourceObject>();
  readonly #rollout: Draft;
  readonly #sources: SourceObject[];
  readonly #names = new Set<string>();

  constructor(rollout: Draft, sources: SourceObject[]) {
    this.#rollout = rollout;
    this.#sources = sources;
  }

  /** An entry is `undefined` for what could not be converted, which has then been named. */
  convert(at: Path, inBackground: boolean): (Metric | undefined)[] {
    loseAllBut(this.#rollout, at, ['templates', 'args']);
    const given = this.#argumentsAt(this.#rollout, [...at, 'args']);
    return this.#rollout
      .items([...at, 'templates'])
      .flatMap((reference) => this.#follow(reference, given, inBackground))
      .map((metric) => metric && { ...metric, check: { ...metric.check, name: this.#unique(metric.check.name) } });
  }

  #follow(reference: Path, given: Arguments, inBackground: boolean): (Metric | undefined)[] {
    const rollout = this.#rollout;
    const wanted = read(rollout, [...reference, 'templateName'], name);
    const kind = rollout.get([...reference, 'clusterScope']) === true ? 'ClusterAnalysisTemplate' : 'AnalysisTemplate';
    const source = this.#sources.find(({ value }) => isArgo(value, kind) && isNamed(value, wanted, rollout.object));
    if (!source) {
      const message = `is left out, because ${kind} ${wanted} is not in the files`;
      rollout.warn('NotConverted', reference, message, 'Give it too, with another -f.');
      return [undefined];
    }
    this.used.add(source);
    const template = new Draft(source);
    const args = new Map([...this.#argumentsAt(template, ['spec', 'args']), ...given]);
    loseAllBut(template, ['spec'], ['args', 'metrics']);
    const metrics = template.items(['spec', 'metrics']).map((at) => convertMetric(template, at, args, inBackground));
    rollout.findings.push(...template.findings);
    return template.items(['spec', 'templates']).length > 0 ? [...metrics, undefined] : metrics;
  }

  #argumentsAt(draft: Draft, list: Path): Arguments {
    const { object } = this.#rollout;
    const fields = new Map<unknown, string>([
      ['metadata.name', nameOf(object)],
      ['metadata.namespace', name.safeParse(namespaceOf(object)).data ?? '{{namespace}}'],
    ]);
    return new Map(
      draft.items(list).map((at) => {
        const fromField = fields.get(draft.get([...at, 'valueFrom', 'fieldRef', 'fieldPath']));
        return [read(draft, [...at, 'name'], name), read(draft, [...at, 'value'], value)?.toString() ?? fromField];
      }),
    );
  }

  /** A template may be used twice, and each check needs a name of its own. */
  #unique(wanted: string): string {
    let free = wanted;
    for (let number = 2; this.#names.has(free); number++) free = `${wanted}-${number}`;
    this.#names.add(free);
    return free;
  }
}
