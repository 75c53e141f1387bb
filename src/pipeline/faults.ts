import { error, type Finding, findingsOf, Problem } from '../model/findings.js';
import type { Path } from '../model/json.js';

export type Locate = (path: Path) => string;

const MOST_SHOWN = 20;

/** Collects what is wrong with a pipeline, each with its line where that is known. */
export class Faults {
  readonly #found: Finding[] = [];
  readonly #locate: Locate | undefined;

  constructor(locate?: Locate) {
    this.#locate = locate;
  }

  add(path: Path, message: string, remedy: string): void {
    this.#place(path, error('InvalidInput', message, remedy));
  }

  /** Runs the reader of the part at `path`. Its messages begin with the field that they are about. */
  within<T>(path: Path, subject: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (thrown) {
      for (const finding of findingsOf(thrown))
        this.#place([...path, ...fieldIn(finding.message)], { ...finding, message: subject + finding.message });
      return undefined;
    }
  }

  throwIfAny(): void {
    const more = this.#found.length - MOST_SHOWN;
    const rest = more > 0 ? [error('InvalidInput', `Faults that are not shown: ${more}.`, 'Correct these first.')] : [];
    if (this.#found.length > 0) throw new Problem(...this.#found.slice(0, MOST_SHOWN), ...rest);
  }

  #place(path: Path, finding: Finding): void {
    this.#found.push(this.#locate ? { ...finding, message: `${this.#locate(path)}: ${finding.message}` } : finding);
  }
}

function fieldIn(message: string): Path {
  const [, field = ''] = /^(?:Unknown field ")?([\w.[\]/-]+)/.exec(message) ?? [];
  return [...field.matchAll(/[\w/-]+/g)].map(([step]) => (/^\d+$/.test(step) ? Number(step) : step));
}
