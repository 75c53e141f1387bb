// Bundles the commands, the workflows and the console. Types are checked by `npm run typecheck`.
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });

// Only KubeConfig's makeApiClient and applyToFetchOptions use these two, and Rollward calls neither. With them, each
// start would load another megabyte of code.
const withoutGeneratedClient = {
  name: 'without-generated-client',
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\/gen\/index\.js|node-fetch)$/ }, ({ importer, path }) =>
      /client-node.dist.config\.js$/.test(importer) ? { path, namespace: 'left-out' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'left-out' }, () => ({ contents: 'module.exports = {};' }));
  },
};

// Loading the libraries file by file took half of a worker's start. Temporal's stay out: they load files by path.
await build({
  entryPoints: { main: 'src/cli/main.ts', 'first-run': 'src/cli/first-run.ts', client: 'src/client/index.ts' },
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['@temporalio/*'],
  plugins: [withoutGeneratedClient],
  legalComments: 'linked',
  // The libraries that are CommonJS still require Node's own modules.
  banner: { js: "const require = (await import('node:module')).createRequire(import.meta.url);" },
});
chmodSync('dist/cli/main.js', 0o755);

const FAILURE_CONVERTER = resolve('src/temporal/codec/failure-converter.ts');
await build({
  entryPoints: [FAILURE_CONVERTER],
  outfile: 'dist/failure-converter.cjs',
  bundle: true,
  platform: 'node',
  packages: 'external',
});

await import('./build-console.js');

const WORKFLOWS = resolve('src/workflows/index.ts');
const INTERCEPTORS = resolve('src/workflows/shared/interceptors.ts');

// Made here, so that a worker starts without running webpack.
async function bundleWorkflows(name, failureConverterPath) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: WORKFLOWS,
    workflowInterceptorModules: [INTERCEPTORS],
    // Otherwise each run would load and keep its own copy of every module.
    preloadModules: [WORKFLOWS, INTERCEPTORS],
    failureConverterPath,
    logger: new DefaultLogger('WARN'),
  });
  // It would be a third of the bundle, which every worker parses, and inputs are checked in activities.
  if (code.includes('node_modules/zod/')) throw new Error('Workflow code imports a schema, and with it zod.');
  writeFileSync(`dist/${name}.cjs`, code);
}
await Promise.all([
  bundleWorkflows('workflow-bundle'),
  bundleWorkflows('workflow-bundle-encrypting', FAILURE_CONVERTER),
]);
