// Bundles the console's web application into dist/console.
import { build } from 'vite';

// The test runner sets it, and Vite would then take React's slow development build.
process.env.NODE_ENV = 'production';

await build({
  root: 'src/console/web',
  configFile: false,
  envDir: false,
  logLevel: 'warn',
  build: {
    outDir: '../../../dist/console',
    emptyOutDir: true,
    // The console's content security policy allows nothing inline.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      // React Query marks its modules with "use client", which matters only to a server that renders them.
      onLog: (level, log, print) => log.code !== 'MODULE_LEVEL_DIRECTIVE' && print(level, log),
    },
  },
});
