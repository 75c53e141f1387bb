// What a record or an archive may keep. A field that is not named here is masked, so a new one is safe until it is added.

const words = (text: string): Set<string> => new Set(text.trim().split(/\s+/));

/** Names, ids, times and words from a fixed list. */
export const NAMES = words(`
  event failedStages stageNames verifiedSignals
  activeService activity_id activity_type added afterDigest aliveUntil apiVersion approval at check cluster clusters code
  configMap container controller days deadline digest direction effect endedAt ending fields firstRunId flowUid from gate
  held id image images key kind label manifestKind move name names namespace namespaces namespaceUid needs new
  newController old onConflict onFailure opened opensAt outcome parentId phase pod previewService provided requestedAt
  restoredTo runId scheduler selector server severity startedAt state step strategy systemUid target targets timeZone to
  type undoId undoing until user verdict volumes waitingFor weights worker workers workflowId
  action again changed deferred heir homes needsIfExists only operation passedTo pruned service stageKey stale stamp status
  undoes change consoleUrl email groups issuer link signal signedAt subject users grpcRoute httpRoute since unit`);

/** What people say of themselves and their reasons, which is what an audit is for. */
export const STATEMENTS = words('actor identity reason');

/** Rollward's own sentences, which may quote something. */
export const SENTENCES = words('cause doubt evidence incomplete message remedy stage stranded why');

/** Numbers, durations, and what holds further fields. */
export const STRUCTURE = words(`
  causes notifications notifier origin story told
  activation_index apply approvals attempt backoff baseline blanket blueGreen board bounds change changing checks child closesAt
  clusterIdentity complete_time concurrency configs corrections count counts course decisions done effects entries epoch
  errand estate events failed failure failureLimit finding findings finishedAt flags gates goal halt hooks http inconclusive
  inconclusiveLimit index input interval job journal keepOld lock max maxSurge maxTotal maxUnavailable measurement
  measurements memo memories mid milliseconds min minAvailable minimumReplicas nanos needsReady nextAt notice number
  opening original_schedule_time owner ownership passed pendingHooks percent pipeline placements plan plans pods position post
  pre profiles progressDeadline prometheus ready receivedAt ref refs replanned replicas report request resting result reversal
  rollDelay rollout route runs samples schedulerUpgrade schemaVersion seconds seq settle signal size slot slots soak
  soaked soakUntil spec stages start steps taken tally timeout toRevision tries turn undoChild updatePercent value
  verifyFor version wait waiting wave window with workflow
  alone bridges brief content defaults fallback helmRevision inputs pace part parts previous release restores revision rivals
  scopes source staged started stored successor undoneBy waitFor workload written
  alpha compare comparison counted drain extraPods fell header logRatios minRequests propagation threshold traffic
  approvalNeeded approvedBy approvers console demand missing permit person places policies statement verified waitingGates
  trafficWeights weight whole goingBack more progress standing total`);

/** Maps under any names, and the field that each value is like. */
export const MAPS = new Map([
  ['workloads', 'input'],
  ['reserved', 'namespace'],
]);

/** Milliseconds, a check's progress under its name, and a cluster's identity under its task queue. */
export const STRUCTURE_PATTERN = /[a-z]Ms$|^check |^rollward(-|$)/;
export const AMOUNT = /^[-+]?\d[\d.smhd%]{0,15}$/;

/** Maps of numbers under any names. */
export const NUMBER_MAPS = words('after before clocks expect scoreWeights');

/** Kubernetes objects, or a part of one. */
export const KUBERNETES = words('manifest manifests object objects');

/** As in `configmap/settings`. */
export const OBJECT_LABEL = /^[a-z][a-z\d.]*\/[\w.:-]+$/;

/** All that a reference to an object has, or a line of a release's plan. */
export const REFERENCE_FIELDS = words('action apiVersion kind name namespace object');

/** In these, a release names an object by its place in the source. */
export const WITH_PLACES = words('started step steps workload');

const REFERENCE = String.raw`(configMap|secret)(Ref|KeyRef)?\.(name|key|secretName)`;
const CONTAINER = String.raw`name|image|imagePullPolicy|env\.name|(env\.valueFrom|envFrom)\.${REFERENCE}|resources\.(limits|requests)\.(cpu|memory)|volumeMounts\.name|ports\.(containerPort|hostPort)`;
const POD = String.raw`(containers|initContainers)\.(${CONTAINER})|serviceAccountName|priorityClassName|imagePullSecrets\.name|readinessGates\.conditionType|volumes\.(name|persistentVolumeClaim\.claimName|(projected\.sources\.)?${REFERENCE})`;

/** The paths, without indexes, that stay in a Kubernetes object: its name, what it runs, and what it refers to. */
export const KUBERNETES_PATH = new RegExp(
  String.raw`^((items|objects)\.)*(apiVersion|kind|metadata\.(name|namespace)|parameters\.name|spec\.replicas|spec\.(jobTemplate\.spec\.)?(template\.spec\.)?(${POD}))$`,
);

/** Findings whose evidence is Rollward's, the scheduler's, or a kubelet's about names and numbers. */
export const PLAIN_EVIDENCE = words(`
  AntiAffinityDeadlock ConfigMissing CrashLoop Downtime HostPortDeadlock ImageChanged ImagePull NodeDown OtherWriter
  OutOfMemory QuotaExceeded ReplicasDisagree SlowTermination Unschedulable VolumeDeadlock WeightMismatch WrongCluster`);

/** The parts of anyone else's words, and of other evidence, that hold no value. */
export const PHRASES = new RegExp(
  [
    /^((Stage [\w .-]+|Check [\w.-]+|[a-z.]+\/[\w.-]+): )+/,
    /^(image|exit code|reason|memory limit) \S+$/,
    /^At [\w .:/[\]-]+$/,
    /^evidence may be missing: [\w ]+$/,
    /^(It printed nothing\.|Its worker was stopped\.|(See why|Read|While the pod exists|Its log could not)\b.* with: kubectl .*)$/,
    /^condition [\w./-]+ (has not been set|is \w+)/,
    /^(BackoffLimitExceeded|DeadlineExceeded|PodFailurePolicy)\b(: Job (has reached the specified backoff limit|was active longer than specified deadline))?/,
    /^(container [\w-]+: )?(Liveness|Readiness|Startup) probe failed/,
    /HTTP probe failed with statuscode: \d+|(dial tcp( [\d.:]+)?: connect: )?connection refused|context deadline exceeded|\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND)\b/,
    /\d+\/\d+ nodes are available|MountVolume\.\w+ failed for volume "[\w-]+"/,
    /Cannot reach the Kubernetes API server at https?:\/\/[\w.:[\]-]+/,
    /admission webhook "[\w.-]+" denied the request|failed calling webhook "[\w.-]+"/,
    /ValidatingAdmissionPolicy '[\w.-]+' with binding '[\w.-]+' denied request|violates PodSecurity "[\w:.]+"/,
    /\b[A-Za-z.]{1,80} "[\w.()-]{1,253}" (is invalid|is forbidden|not found|already exists)/,
    /\b(spec|metadata|data)[\w./[\]-]{0,200}: (Invalid value|Required value|Unsupported value|Duplicate value|Forbidden|Not found|Too long)|field is immutable/,
    /User "[^"\s]+" cannot \w+ resource "[\w/]+" in API group "[\w.]*"( in the namespace "[\w-]+")?/,
    /exceeded quota: [\w.-]+(,? (requested|used|limited): [\w./=,-]+)*/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);
