import { error, type Finding, Problem } from '../../model/findings.js';
import { exitCode, type Result } from '../../model/result.js';
import { asText } from '../../model/text.js';
import { messageOf } from '../../model/wording.js';

export function findingLines({ severity, code, message, evidence, remedy, log = [] }: Finding): string[] {
  if (severity === 'info') return [message];
  return [
    `${severity} ${code}: ${message}`,
    ...[...evidence, ...log.map((line) => `| ${line}`), remedy].filter(Boolean).map((line) => `  ${line}`),
  ];
}

/** In a log, a wait gets a line only when nothing else has been said for this long. */
const QUIET_MS = 700;

interface LiveLine {
  (text: string): void;
  clear(): void;
}

/** Results go to standard output; progress and warnings go to standard error. */
export class Output {
  readonly json: boolean;
  /** What is known of the rollout so far, for the JSON document of a command that fails early. */
  subject: Partial<Result> = {};
  /** What the commands that are suggested need to reach the same server. */
  serverFlags: string[] = [];
  /** What to say on leaving a run open, if its servers stop with this command. */
  parting: string[] | undefined;
  #live: LiveLine | undefined;
  #lastWaiting = '';
  #lastLineAt = 0;
  readonly #shown = new Set<string>();
  #kept: Finding[] = [];

  /** The format is read here, and not from parsed options, so that a usage error also comes as JSON. */
  constructor(argv: string[]) {
    this.json = /(^|\0)(-o[\0=]?|--output[\0=])json(\0|$)/.test(argv.join('\0'));
    // A closed pipe, as with `| head`, must not change the exit code.
    for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);
  }

  async enableLiveLine(): Promise<void> {
    if (!process.stderr.isTTY || process.env.TERM === 'dumb') return;
    this.#live = (await import('log-update')).createLogUpdate(process.stderr, { showCursor: true });
  }

  say(...lines: string[]): void {
    if (lines.length === 0) return;
    this.#live?.clear();
    this.#lastLineAt = Date.now();
    for (const line of lines) process.stderr.write(`${asText(line)}\n`);
  }

  /** On a terminal this line is rewritten in place. Elsewhere it is printed when it changes. */
  waiting(line: string, detail = ''): void {
    if (this.#live) this.#live(asText(`${detail}${line}`));
    else if (line !== this.#lastWaiting && Date.now() - this.#lastLineAt >= QUIET_MS) {
      this.say(line);
      this.#lastWaiting = line;
    }
  }

  get isLive(): boolean {
    return this.#live !== undefined;
  }

  /** Rewrites these lines in place, on a terminal. Each is cut to its width, so that their number is their height. */
  panel(lines: string[]): void {
    const width = (process.stderr.columns || 80) - 1;
    this.#live?.(lines.map((line) => Array.from(asText(line)).slice(0, width).join('')).join('\n'));
  }

  /** Shows each finding once, however often it is passed. */
  findings(findings: Finding[]): void {
    for (const finding of findings) {
      if (!this.#shown.has(finding.message)) this.say(...findingLines(finding));
      this.#shown.add(finding.message);
    }
  }

  /** Shows findings about the command's own files, and adds them to the JSON document, since the workflow has none. */
  keep(findings: Finding[]): void {
    this.findings(findings);
    this.#kept = findings;
  }

  print(document: Pick<Result, 'findings'>, lines: string[]): void {
    this.#live?.clear();
    const isKept = ({ message }: Finding): boolean => this.#kept.some((kept) => kept.message === message);
    // The cause of a failure stays first.
    const own = document.findings.filter((finding) => !isKept(finding));
    const whole = { ...document, findings: [...own, ...this.#kept] };
    process.stdout.write(
      this.json ? `${JSON.stringify(whole, null, 2)}\n` : lines.map((line) => `${asText(line)}\n`).join(''),
    );
  }

  failure(thrown: unknown): number {
    const findings = thrown instanceof Problem ? thrown.findings : [error('Unexpected', messageOf(thrown))];
    const unknown = { id: null, runId: null, cluster: null, namespace: null, target: null };
    const started = Boolean(this.subject.id);
    const result: Result = {
      schemaVersion: 1,
      type: 'rollout',
      ...unknown,
      ...this.subject,
      outcome: started ? null : 'refused',
      message: started ? 'The command failed. The rollout may still be running.' : 'Nothing was changed.',
      findings,
    };
    this.findings(findings);
    this.print(result, []);
    return exitCode(result);
  }

  /** Open connections would keep the process alive, so it is ended, once pipes have taken the output. */
  async exit(code: number): Promise<never> {
    await Promise.all(
      [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
    );
    process.exit(code);
  }
}
