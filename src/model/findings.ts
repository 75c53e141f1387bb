import type { KubeObject } from './kubernetes.js';

export type FindingCode =
  | 'Aborted'
  | 'AdmissionDenied'
  | 'AntiAffinityDeadlock'
  | 'ArchiveDamaged'
  | 'ApprovalNeeded'
  | 'ApprovalRefused'
  | 'Attached'
  | 'BindsNothing'
  | 'Busy'
  | 'CheckFailed'
  | 'CheckInconclusive'
  | 'ClusterUnreachable'
  | 'ConfigMissing'
  | 'Converted'
  | 'CrashLoop'
  | 'DeadAnnotation'
  | 'DisruptionBudget'
  | 'Downtime'
  | 'FieldDropped'
  | 'Forbidden'
  | 'GeneratedValue'
  | 'HookFailed'
  | 'HostPortDeadlock'
  | 'ImageChanged'
  | 'ImagePull'
  | 'InvalidInput'
  | 'JobFailed'
  | 'KeyMissing'
  | 'LivenessKill'
  | 'LockChanged'
  | 'MinimumUnreachable'
  | 'MissingPreStep'
  | 'MutableTag'
  | 'NoEarlierVersion'
  | 'NoEffect'
  | 'NoEquivalent'
  | 'NoPreStop'
  | 'NoReadinessProbe'
  | 'NoWorker'
  | 'NodeDown'
  | 'NotApplied'
  | 'NotApproved'
  | 'NotConverted'
  | 'NotDelivered'
  | 'NotPruned'
  | 'NotReady'
  | 'NotUndone'
  | 'OtherWriter'
  | 'OutOfMemory'
  | 'Paused'
  | 'QuotaExceeded'
  | 'ReplicasDisagree'
  | 'Restarted'
  | 'Resumed'
  | 'Restored'
  | 'Revision'
  | 'RouteNotAccepted'
  | 'ScoreOverride'
  | 'SelectorConflict'
  | 'SettingOverridden'
  | 'SetupFailed'
  | 'ShareUnreachable'
  | 'ShortRetention'
  | 'SlowTermination'
  | 'SlowWorker'
  | 'SpreadExceeded'
  | 'StandingUnknown'
  | 'StaleRender'
  | 'StaleWeights'
  | 'StageFailed'
  | 'Superseded'
  | 'TakenOver'
  | 'TemporalDenied'
  | 'TemporalTls'
  | 'TemporalUnreachable'
  | 'Terminated'
  | 'Unchecked'
  | 'Unexpected'
  | 'UnsafeDrain'
  | 'UnsafeRouting'
  | 'Unschedulable'
  | 'UnsupportedCluster'
  | 'Untested'
  | 'Unverified'
  | 'VolumeDeadlock'
  | 'VolumeLoss'
  | 'WeightMismatch'
  | 'WeightOmitted'
  | 'WrongCluster';

export interface ContainerRef {
  namespace: string;
  pod: string;
  name: string;
}

export function containerOf({ metadata }: KubeObject, name: string): ContainerRef {
  return { namespace: metadata.namespace ?? '', pod: metadata.name, name };
}

export interface Finding {
  code: FindingCode;
  severity: 'error' | 'warning' | 'info';
  message: string;
  evidence: string[];
  remedy: string;
  /** The container whose output may tell more. The activity that fails with the finding keeps that, and drops this. */
  container?: ContainerRef;
  /** That output, only where payloads are encrypted. No record has it. */
  log?: string[];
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

export function asWarning(finding: Finding): Finding {
  return { ...finding, severity: 'warning' };
}

export function isError({ severity }: Finding): boolean {
  return severity === 'error';
}

const BEYOND_FORCE: readonly FindingCode[] = [
  'InvalidInput',
  'Busy',
  'StaleRender',
  'UnsupportedCluster',
  'MinimumUnreachable',
];

/** What `force` makes of a plan's errors. */
export function overrule(findings: Finding[]): Finding[] {
  return findings.map((finding) =>
    isError(finding) && !BEYOND_FORCE.includes(finding.code)
      ? { ...finding, severity: 'warning', message: `${finding.message} It is overruled by force.` }
      : finding,
  );
}

/** A failure whose cause is known, and which trying again would not cure. */
export class Problem extends Error {
  override readonly name = 'Problem';
  readonly findings: Finding[];

  constructor(...findings: Finding[]) {
    super(findings.map(({ message }) => message).join(' '));
    this.findings = findings;
  }
}

/** For a `catch` that expects a `Problem`. Anything else is thrown on. */
export function findingsOf(thrown: unknown): Finding[] {
  if (thrown instanceof Problem) return thrown.findings;
  throw thrown;
}

export function problem(code: FindingCode, message: string, remedy: string, evidence?: string[]): Problem {
  return new Problem(error(code, message, remedy, evidence));
}

export function invalidInput(message: string, remedy: string): Problem {
  return problem('InvalidInput', message, remedy);
}
