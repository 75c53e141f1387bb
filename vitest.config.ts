import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      { test: { name: 'unit', include: ['test/unit/**/*.test.ts'], testTimeout: 60_000 } },
      {
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          globalSetup: 'test/support/servers.ts',
          // The tests mostly wait, so several share the one control plane, each in a namespace of its own.
          fileParallelism: false,
          isolate: false,
          maxConcurrency: 4,
          sequence: { concurrent: true, groupOrder: 1 },
          testTimeout: 120_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
