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
  return pino(
    {
      level: logLevel,
      base: { cluster },
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
    },
    { write: (json) => write(logFormat === 'json' ? json.trimEnd() : asSentence(JSON.parse(json) as Line)) },
  );
}

function asSentence({ time, level, msg, workflowId, activity, outcome, causes = [], error }: Line): string {
  const subject = [workflowId, activity].filter(Boolean).join(' ');
  return [
    time,
    level.toUpperCase().padEnd(5),
    subject && `[${subject}]`,
    outcome && `${outcome}:`,
    msg,
    causes.length > 0 && `(${causes.join(', ')})`,
    error && `(${error})`,
  ]
    .filter(Boolean)
    .join(' ');
}
