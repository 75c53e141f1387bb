export type FindingCode =
  | 'Aborted'
  | 'AdmissionDenied'
  | 'AntiAffinityDeadlock'
  | 'Attached'
  | 'Busy'
  | 'ClusterUnreachable'
  | 'ConfigMissing'
  | 'Converted'
  | 'CrashLoop'
  | 'DeadAnnotation'
  | 'Downtime'
  | 'FieldDropped'
  | 'Forbidden'
  | 'HookFailed'
  | 'HostPortDeadlock'
  | 'ImageChanged'
  | 'ImagePull'
  | 'InvalidInput'
  | 'LivenessKill'
  | 'MinimumUnreachable'
  | 'NodeDown'
  | 'NoEarlierVersion'
  | 'NoWorker'
  | 'NotApplied'
  | 'NotReady'
  | 'OtherWriter'
  | 'OutOfMemory'
  | 'Paused'
  | 'QuotaExceeded'
  | 'Resumed'
  | 'SelectorConflict'
  | 'SetupFailed'
  | 'SettingOverridden'
  | 'SlowTermination'
  | 'Superseded'
  | 'TakenOver'
  | 'TemporalUnreachable'
  | 'Terminated'
  | 'Unexpected'
  | 'Unschedulable'
  | 'UnsupportedCluster'
  | 'VolumeDeadlock';

export interface Finding {
  code: FindingCode;
  severity: 'error' | 'warning' | 'info';
  message: string;
  evidence: string[];
  remedy: string;
}

function ofSeverity(severity: Finding['severity']) {
  return (code: FindingCode, message: string, remedy = '', evidence: string[] = []): Finding => ({
    code,
    severity,
    message,
    evidence,
    remedy,
  });
}

export const error = ofSeverity('error');
export const warning = ofSeverity('warning');
export const info = ofSeverity('info');

/** A failure whose cause is known, and which trying again would not cure. */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly findings: Finding[];

  constructor(...findings: Finding[]) {
    super(findings.map(({ message }) => message).join(' '));
    this.findings = findings;
  }
}

export function problem(code: FindingCode, message: string, remedy: string, evidence?: string[]): Problem {
  return new Problem(error(code, message, remedy, evidence));
}

export function invalidInput(message: string, remedy: string): Problem {
  return problem('InvalidInput', message, remedy);
}
