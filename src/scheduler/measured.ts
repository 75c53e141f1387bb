// Written by `npm run scheduler-data` from kube-scheduler 1.18.8 to 1.34.3. Do not edit.

/** Each binary under each API that it loads, as a merge patch over the entry before. `dialect.ts` has the shape. */
export const MEASUREMENTS: Record<string, object> = {
  '1.18 v1alpha2': {
    defaultLock: 'endpointsleases',
    locks: 'endpoints configmaps endpointsleases configmapsleases leases',
    defaults: {
      bind: 'DefaultBinder',
      filter:
        'AzureDiskLimits EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      preFilter: 'InterPodAffinity NodePorts NodeResourcesFit PodTopologySpread',
      preScore: 'DefaultPodTopologySpread InterPodAffinity PodTopologySpread TaintToleration',
      queueSort: 'PrioritySort',
      score:
        'DefaultPodTopologySpread:1 ImageLocality:1 InterPodAffinity:1 NodeAffinity:1 NodePreferAvoidPods:10000 NodeResourcesBalancedAllocation:1 NodeResourcesLeastAllocated:1 PodTopologySpread:1 TaintToleration:1',
    },
    optional: {
      filter: 'CinderLimits NodeLabel ServiceAffinity',
      preFilter: 'ServiceAffinity',
      preScore: 'NodeResourceLimits',
      score: 'NodeLabel NodeResourceLimits NodeResourcesMostAllocated RequestedToCapacityRatio ServiceAffinity',
    },
  },
  '1.20 v1beta1': {
    defaultLock: 'leases',
    defaults: {
      filter:
        'NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread InterPodAffinity',
      preFilter: 'NodeResourcesFit NodePorts PodTopologySpread InterPodAffinity VolumeBinding',
      preScore: 'InterPodAffinity PodTopologySpread TaintToleration',
      score:
        'NodeResourcesBalancedAllocation:1 ImageLocality:1 InterPodAffinity:1 NodeResourcesLeastAllocated:1 NodeAffinity:1 NodePreferAvoidPods:10000 PodTopologySpread:2 TaintToleration:1',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      reserve: 'VolumeBinding',
    },
    optional: {
      preScore: 'SelectorSpread',
      score: 'NodeLabel NodeResourcesMostAllocated RequestedToCapacityRatio SelectorSpread ServiceAffinity',
    },
  },
  '1.21 v1beta1': {
    defaults: {
      preFilter: 'NodeResourcesFit NodePorts PodTopologySpread InterPodAffinity VolumeBinding NodeAffinity',
      preScore: 'InterPodAffinity PodTopologySpread TaintToleration NodeAffinity',
    },
    optional: {
      score:
        'NodeLabel NodeResourcesMostAllocated RequestedToCapacityRatio SelectorSpread ServiceAffinity VolumeBinding',
    },
  },
  '1.22 v1beta1': {
    defaults: {
      preFilter:
        'NodeResourcesFit NodePorts VolumeRestrictions PodTopologySpread InterPodAffinity VolumeBinding NodeAffinity',
    },
    optional: {
      score:
        'NodeLabel NodeResourcesMostAllocated RequestedToCapacityRatio SelectorSpread ServiceAffinity VolumeBinding NodeResourcesFit',
    },
  },
  '1.22 v1beta2': {
    defaults: {
      score:
        'NodeResourcesBalancedAllocation:1 ImageLocality:1 InterPodAffinity:1 NodeResourcesFit:1 NodeAffinity:1 PodTopologySpread:2 TaintToleration:1',
    },
    optional: { filter: 'CinderLimits', preFilter: null, score: 'SelectorSpread VolumeBinding' },
  },
  '1.23 v1beta2': {},
  '1.23 v1beta3': {
    defaults: {
      bind: null,
      filter: null,
      postFilter: null,
      preBind: null,
      preFilter: null,
      preScore: null,
      queueSort: null,
      reserve: null,
      score: null,
      multiPoint:
        'PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
    optional: {
      filter:
        'AzureDiskLimits CinderLimits EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      preScore: 'InterPodAffinity NodeAffinity PodTopologySpread SelectorSpread TaintToleration',
      score:
        'ImageLocality InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation PodTopologySpread SelectorSpread TaintToleration VolumeBinding NodeResourcesFit',
      bind: 'DefaultBinder',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      preFilter:
        'InterPodAffinity NodeAffinity NodePorts NodeResourcesFit PodTopologySpread VolumeBinding VolumeRestrictions',
      queueSort: 'PrioritySort',
      reserve: 'VolumeBinding',
    },
  },
  '1.24 v1beta2': {
    locks: 'endpointsleases configmapsleases leases',
    defaults: {
      multiPoint: null,
      bind: 'DefaultBinder',
      filter:
        'NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread InterPodAffinity',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      preFilter:
        'NodeResourcesFit NodePorts VolumeRestrictions PodTopologySpread InterPodAffinity VolumeBinding NodeAffinity',
      preScore: 'InterPodAffinity PodTopologySpread TaintToleration NodeAffinity',
      queueSort: 'PrioritySort',
      reserve: 'VolumeBinding',
      score:
        'NodeResourcesBalancedAllocation:1 ImageLocality:1 InterPodAffinity:1 NodeResourcesFit:1 NodeAffinity:1 PodTopologySpread:2 TaintToleration:1',
    },
    optional: {
      bind: null,
      filter: 'CinderLimits',
      postFilter: null,
      preBind: null,
      preFilter: null,
      preScore: 'SelectorSpread',
      queueSort: null,
      reserve: null,
      score: 'SelectorSpread VolumeBinding',
    },
  },
  '1.24 v1beta3': {
    defaults: {
      bind: null,
      filter: null,
      postFilter: null,
      preBind: null,
      preFilter: null,
      preScore: null,
      queueSort: null,
      reserve: null,
      score: null,
      multiPoint:
        'PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
    optional: {
      filter:
        'AzureDiskLimits CinderLimits EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      preScore: 'InterPodAffinity NodeAffinity PodTopologySpread SelectorSpread TaintToleration',
      score:
        'ImageLocality InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation PodTopologySpread SelectorSpread TaintToleration VolumeBinding NodeResourcesFit',
      bind: 'DefaultBinder',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      preFilter:
        'InterPodAffinity NodeAffinity NodePorts NodeResourcesFit PodTopologySpread VolumeBinding VolumeRestrictions',
      queueSort: 'PrioritySort',
      reserve: 'VolumeBinding',
    },
  },
  '1.25 v1beta2': {
    defaults: {
      multiPoint: null,
      bind: 'DefaultBinder',
      filter:
        'NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread InterPodAffinity',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      preFilter:
        'NodeResourcesFit NodePorts VolumeRestrictions PodTopologySpread InterPodAffinity VolumeBinding NodeAffinity',
      preScore: 'InterPodAffinity PodTopologySpread TaintToleration NodeAffinity',
      queueSort: 'PrioritySort',
      reserve: 'VolumeBinding',
      score:
        'NodeResourcesBalancedAllocation:1 ImageLocality:1 InterPodAffinity:1 NodeResourcesFit:1 NodeAffinity:1 PodTopologySpread:2 TaintToleration:1',
    },
    optional: {
      bind: null,
      filter: 'CinderLimits',
      postFilter: null,
      preBind: null,
      preFilter: null,
      preScore: 'SelectorSpread',
      queueSort: null,
      reserve: null,
      score: 'SelectorSpread VolumeBinding',
    },
  },
  '1.25 v1beta3': {
    defaults: {
      bind: null,
      filter: null,
      postFilter: null,
      preBind: null,
      preFilter: null,
      preScore: null,
      queueSort: null,
      reserve: null,
      score: null,
      multiPoint:
        'PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
    optional: {
      filter:
        'AzureDiskLimits CinderLimits EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      preScore: 'InterPodAffinity NodeAffinity PodTopologySpread SelectorSpread TaintToleration',
      score:
        'ImageLocality InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation PodTopologySpread SelectorSpread TaintToleration VolumeBinding NodeResourcesFit',
      bind: 'DefaultBinder',
      postFilter: 'DefaultPreemption',
      preBind: 'VolumeBinding',
      preFilter:
        'InterPodAffinity NodeAffinity NodePorts NodeResourcesFit PodTopologySpread VolumeBinding VolumeRestrictions',
      queueSort: 'PrioritySort',
      reserve: 'VolumeBinding',
    },
  },
  '1.25 v1': {
    optional: {
      preScore: 'InterPodAffinity NodeAffinity PodTopologySpread TaintToleration',
      score:
        'ImageLocality InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation PodTopologySpread TaintToleration VolumeBinding NodeResourcesFit',
    },
  },
  '1.29 v1': {
    locks: 'leases',
    defaults: {
      multiPoint:
        'PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder SchedulingGates',
    },
    optional: {
      filter:
        'AzureDiskLimits CinderLimits DynamicResources EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      postFilter: 'DefaultPreemption DynamicResources',
      preFilter:
        'AzureDiskLimits CinderLimits DynamicResources EBSLimits GCEPDLimits InterPodAffinity NodeAffinity NodePorts NodeResourcesFit NodeVolumeLimits PodTopologySpread VolumeBinding VolumeRestrictions VolumeZone',
      preScore:
        'DynamicResources InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation NodeResourcesFit PodTopologySpread TaintToleration',
      reserve: 'DynamicResources VolumeBinding',
      postBind: 'DynamicResources',
      preEnqueue: 'DynamicResources SchedulingGates',
    },
  },
  '1.30 v1': {
    defaults: {
      multiPoint:
        'SchedulingGates PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
    optional: {
      preBind: 'DynamicResources VolumeBinding',
      preScore:
        'DynamicResources InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation NodeResourcesFit PodTopologySpread TaintToleration VolumeBinding',
    },
  },
  '1.31 v1': {
    defaults: {
      multiPoint:
        'SchedulingGates PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions NodeVolumeLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
    optional: {
      filter:
        'DynamicResources InterPodAffinity NodeAffinity NodeName NodePorts NodeResourcesFit NodeUnschedulable NodeVolumeLimits PodTopologySpread TaintToleration VolumeBinding VolumeRestrictions VolumeZone',
      preFilter:
        'DynamicResources InterPodAffinity NodeAffinity NodePorts NodeResourcesFit NodeVolumeLimits PodTopologySpread VolumeBinding VolumeRestrictions VolumeZone',
    },
  },
  '1.32 v1': {
    optional: {
      postBind: null,
      preEnqueue: 'DefaultPreemption DynamicResources SchedulingGates',
      preScore:
        'InterPodAffinity NodeAffinity NodeResourcesBalancedAllocation NodeResourcesFit PodTopologySpread TaintToleration VolumeBinding',
    },
  },
  '1.33 v1': {},
  '1.34 v1': {
    defaults: {
      multiPoint:
        'SchedulingGates PrioritySort NodeUnschedulable NodeName TaintToleration:3 NodeAffinity:2 NodePorts NodeResourcesFit:1 VolumeRestrictions NodeVolumeLimits VolumeBinding VolumeZone PodTopologySpread:2 InterPodAffinity:2 DynamicResources DefaultPreemption NodeResourcesBalancedAllocation:1 ImageLocality:1 DefaultBinder',
    },
  },
};

/** By the first and the last binary whose help lists them. */
export const FLAGS: Record<string, string> = {
  '1.18-1.21': 'algorithm-provider hard-pod-affinity-symmetric-weight scheduler-name',
  '1.18-1.22': 'address port policy-config-file policy-configmap policy-configmap-namespace use-legacy-policy-config',
  '1.18-1.25':
    'lock-object-name lock-object-namespace add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr skip-headers skip-log-headers stderrthreshold',
  '1.18-1.34':
    'config master write-config-to bind-address cert-dir http2-max-streams-per-connection secure-port tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file tls-sni-cert-key authentication-kubeconfig authentication-skip-lookup authentication-token-webhook-cache-ttl authentication-tolerate-lookup-failure client-ca-file requestheader-allowed-names requestheader-client-ca-file requestheader-extra-headers-prefix requestheader-group-headers requestheader-username-headers authorization-always-allow-paths authorization-kubeconfig authorization-webhook-cache-authorized-ttl authorization-webhook-cache-unauthorized-ttl contention-profiling kube-api-burst kube-api-content-type kube-api-qps kubeconfig profiling leader-elect leader-elect-lease-duration leader-elect-renew-deadline leader-elect-resource-lock leader-elect-resource-name leader-elect-resource-namespace leader-elect-retry-period feature-gates show-hidden-metrics-for-version help log-flush-frequency v version vmodule',
  '1.20-1.23': 'experimental-logging-sanitization',
  '1.20-1.25': 'one-output',
  '1.20-1.34': 'permit-port-sharing logging-format',
  '1.21-1.34': 'permit-address-sharing allow-metric-labels disabled-metrics',
  '1.23-1.34': 'log-json-info-buffer-size log-json-split-stream',
  '1.24-1.34': 'pod-max-in-unschedulable-pods-duration',
  '1.29-1.34': 'allow-metric-labels-manifest',
  '1.30-1.34': 'log-text-info-buffer-size log-text-split-stream',
  '1.31-1.34': 'disable-http2-serving emulated-version',
  '1.32-1.34': 'requestheader-uid-headers',
};
