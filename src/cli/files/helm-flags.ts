import { type Finding, invalidInput, warning } from '../../model/findings.js';

/** Helm's flags after `--`, sorted into those that render and those that say how to release. */
export interface HelmFlags {
  rendering: string[];
  /** Only `helm upgrade` gets these. A post-renderer would drop the comments that tell `crds/` from templates. */
  upgrading: string[];
  switches: Set<string>;
  findings: Finding[];
}

/** A release always does what these ask for, or acts on them itself. */
const SWITCHES =
  /^(-i|--(install|atomic|rollback-on-failure|wait|wait-for-jobs|cleanup-on-fail|hide-notes|no-hooks|skip-crds|take-ownership|create-namespace))$/;
const UPGRADING = /^--(reuse-values|reset-values|reset-then-reuse-values|post-renderer|post-renderer-args)$/;
const WITHOUT_EFFECT: Record<string, { remedy: string; takesValue?: true } | undefined> = {
  '--timeout': {
    remedy:
      'A rollout fails when it stops advancing: see progressDeadline. To limit a Job that runs, give it activeDeadlineSeconds.',
    takesValue: true,
  },
  '--history-max': { remedy: 'Ten revisions are kept.', takesValue: true },
  '--force': { remedy: 'Objects are merged, and never replaced.' },
  '--force-replace': { remedy: 'Objects are merged, and never replaced.' },
  '--force-conflicts': { remedy: "The chart's values always win." },
  '--debug': { remedy: 'To see what a chart renders, use rollward diff.' },
};
const REFUSED: [RegExp, string][] = [
  [
    /^(-n|--namespace$|--kube)/,
    'Give -n, --kubeconfig and --context before the --, so that they hold for the whole release.',
  ],
  [/^--dry-run$/, 'Use rollward diff.'],
  [/^(-[olh]|--(output|labels|hide-secret|help)$)/, 'Leave it out.'],
];

export function readHelmFlags(words: string[]): HelmFlags {
  if (words[0]?.startsWith('-') === false)
    throw invalidInput('There is a word too many after the name of the release.', 'Give the chart with --chart.');
  const flags: HelmFlags = { rendering: [], upgrading: [], switches: new Set(), findings: [] };
  for (let index = 0; index < words.length; index++) {
    const word = words[index] ?? '';
    const [flag = '', value] = word.split('=');
    const [, remedy] = REFUSED.find(([pattern]) => pattern.test(flag)) ?? [];
    if (remedy) throw invalidInput(`Helm's ${flag} cannot be passed on.`, remedy);
    const idle = Object.hasOwn(WITHOUT_EFFECT, flag) ? WITHOUT_EFFECT[flag] : undefined;
    if (idle) flags.findings.push(warning('SettingOverridden', `Helm's ${flag} has no effect here.`, idle.remedy));
    if (idle?.takesValue && value === undefined) index++;
    if (SWITCHES.test(flag) && value === 'false' && /atomic|rollback|wait/.test(flag))
      flags.findings.push(
        warning('SettingOverridden', `Helm's ${word} has no effect here.`, 'See --on-failure and --detach.'),
      );
    if (SWITCHES.test(flag) && value !== 'false') flags.switches.add(flag);
    if (!idle && !SWITCHES.test(flag)) (UPGRADING.test(flag) ? flags.upgrading : flags.rendering).push(word);
    if (flag.startsWith('--post-renderer') && value === undefined) flags.upgrading.push(words[++index] ?? '');
  }
  return flags;
}
