export interface LogQuery {
  /** In milliseconds since 1970. */
  since?: number;
  tailLines?: number;
  limitBytes?: number;
  timestamps?: boolean;
}

/** A kubelet's default. Beyond it, the log is rotated and starts afresh. */
const LONGEST_LOG = 10 * 1024 * 1024;

/** What one run of a container has printed. */
export class ContainerLog {
  #lines: { at: number; text: string }[] = [];
  #length = 0;

  add(text: string, at = Date.now()): void {
    if (this.#length > LONGEST_LOG) [this.#lines, this.#length] = [[], 0];
    this.#lines.push({ at, text });
    this.#length += text.length;
  }

  read({ since = 0, tailLines = Infinity, limitBytes, timestamps }: LogQuery): Buffer {
    const lines = this.#lines
      .slice(Math.max(0, this.#lines.length - tailLines))
      .filter(({ at }) => at >= since)
      .map(({ at, text }) => `${timestamps ? `${new Date(at).toISOString()} ` : ''}${text}\n`);
    return Buffer.from(lines.join('')).subarray(0, limitBytes);
  }
}
