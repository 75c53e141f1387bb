import { defineConfig } from 'vite';

export default defineConfig({
  logLevel: 'warn',
  // The test runner sets NODE_ENV, which would otherwise choose React's slow development build.
  define: { 'process.env.NODE_ENV': '"production"' },
  oxc: { jsx: { development: false } },
  build: {
    outDir: '../../../dist/console',
    emptyOutDir: true,
    // The console's policy allows nothing inline.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    reportCompressedSize: false,
    license: { fileName: 'licenses.md' },
  },
});
