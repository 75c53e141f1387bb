# A second scheduler for Kubernetes 1.22, with one ordinary profile and one that packs nodes.
apiVersion: kubescheduler.config.k8s.io/v1beta1
kind: KubeSchedulerConfiguration
leaderElection:
  resourceLock: endpoints # from before there were leases
  resourceName: second-scheduler
profiles:
  - schedulerName: second-scheduler
  # Batch jobs fill one node before they open the next.
  - schedulerName: packing
    plugins:
      score:
        disabled:
          - name: NodeResourcesLeastAllocated
          - name: NodeAffinity
        enabled:
          - name: NodeResourcesMostAllocated
            weight: 5 # outweighs spreading
          - name: NodeAffinity
            weight: 4
    pluginConfig:
      - name: NodeResourcesMostAllocated
        args:
          # Memory runs out first here.
          resources:
            - { name: memory, weight: 3 }
            - { name: cpu, weight: 1 }
