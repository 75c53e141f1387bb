import { defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => ({
  test: {
    maxWorkers: 2,
    maxConcurrency: 3,
    sequence: { concurrent: true },
    projects: [
      {
        // The files share their modules, which took longer to load than to test.
        test: {
          name: 'unit',
          include: ['test/unit/**/*.test.ts'],
          isolate: false,
          testTimeout: 60_000,
        },
      },
      // These need a browser or Kubernetes' own programs, but no cluster.
      { test: { name: 'programs', include: ['test/programs/**/*.test.ts'], testTimeout: 60_000 } },
      {
        // The files of each process share one Temporal server and its workers.
        test: {
          name: 'workflows',
          include: ['test/workflows/**/*.test.ts'],
          isolate: false,
          maxConcurrency: 6,
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: 'cluster',
          // Its tests mostly wait, so several share the one control plane, each in a namespace of its own.
          // More at once only overload two cores.
          maxWorkers: 3,
          maxConcurrency: 2,
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: 'test/support/servers.ts',
          provide: { everyKind: mode === 'every-kind' },
          isolate: false,
          sequence: { concurrent: true, groupOrder: 1 },
          testTimeout: 300_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
}));
