import { type Logger, pino } from 'pino';

export interface LogOptions {
  cluster: string;
  logFormat: 'json' | 'text';
  logLevel: string;
}

interface Line {
  time: string;
  level: string;
  msg: string;
  workflowId?: string;
  activity?: string;
  outcome?: string;
  causes?: string[];
  error?: string;
}

export function createLog({ cluster, logFormat, logLevel }: LogOptions, write: (line: string) => void): Logger {
  const formatters = { level: (level: string) => ({ level }) };
  return pino(
    { level: logLevel, base: { cluster }, timestamp: pino.stdTimeFunctions.isoTime, formatters },
    { write: (json) => write(logFormat === 'json' ? json.trimEnd() : asSentence(JSON.parse(json) as Line)) },
  );
}

function asSentence({ time, level, msg, workflowId, activity, outcome, causes = [], error }: Line): string {
  const subject = [workflowId, activity].filter(Boolean).join(' ');
  const opening = [time, level.toUpperCase().padEnd(5), subject && `[${subject}]`, outcome && `${outcome}:`];
  const details = [causes.length > 0 && `(${causes.join(', ')})`, error && `(${error})`];
  return [...opening, msg, ...details].filter(Boolean).join(' ');
}
