import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import reactHooks from 'eslint-plugin-react-hooks';

const PURE = ['model', 'planning', 'manifests', 'pipeline', 'release', 'scheduler', 'audit'];
/** The parts of pure folders that do I/O. */
const IMPURE = ['src/scheduler/live/**', 'src/audit/archive/**'];
const CLUSTER = ['model', 'planning', 'manifests', 'kubernetes'];

/** Each folder of src, and the others that it may import from. */
const LAYERS = {
  model: [],
  planning: ['model'],
  manifests: ['model'],
  pipeline: ['model', 'planning', 'manifests'],
  release: ['model', 'planning', 'manifests', 'pipeline'],
  audit: ['model'],
  kubernetes: ['model', 'manifests'],
  scheduler: CLUSTER,
  lock: CLUSTER,
  workloads: [...CLUSTER, 'lock'],
  traffic: [...CLUSTER, 'lock', 'workloads'],
  temporal: ['model', 'manifests', 'pipeline'],
  activities: [...CLUSTER, 'lock', 'workloads', 'traffic', 'scheduler', 'pipeline', 'release', 'audit', 'temporal'],
  workflows: ['model', 'planning', 'pipeline', 'scheduler'],
  recover: [...CLUSTER, 'lock', 'workloads', 'traffic', 'activities', 'workflows'],
  worker: ['model', 'kubernetes', 'temporal', 'activities', 'client'],
  sandbox: ['model', 'kubernetes'],
  client: ['model', 'planning', 'manifests', 'pipeline', 'release', 'audit', 'temporal'],
  console: ['model', 'manifests', 'audit', 'temporal', 'client'],
};

/** `cli` stands on all of them, and none may import it. */
function importRule(layer, isPure = PURE.includes(layer)) {
  const forbidden = ['cli', ...Object.keys(LAYERS)].filter(
    (other) => other !== layer && !LAYERS[layer].includes(other),
  );
  const patterns = [];
  if (forbidden.length > 0) {
    patterns.push({
      regex: `^(\\.\\./)+(${forbidden.join('|')})/`,
      // A workflow needs the types of its activities, and none of their code.
      allowTypeImports: layer === 'workflows',
      message: `${layer} may import only from: ${LAYERS[layer].join(', ') || 'nothing of ours'}.`,
    });
  }
  if (isPure) {
    const regex = '^(node:(?!(crypto|path)$)|@temporalio/|@kubernetes/|(\\.\\./)+kubernetes/)';
    patterns.push({ regex, allowTypeImports: true, message: `${layer} does no I/O.` });
  }
  if (layer === 'workflows') {
    const regex = '^(node:|@kubernetes/|@temporalio/(?!workflow$))';
    patterns.push({ regex, message: 'Workflows run in a deterministic sandbox.' });
  }
  return { files: [`src/${layer}/**`], rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] } };
}

const IN_A_MODULE = ':matches(Program, ExportNamedDeclaration) > VariableDeclaration';
const IS_READONLY = 'TSTypeAnnotation > :matches([operator="readonly"], [typeName.name="Readonly"])';
/** What one run could change for the others. The SDK freezes the lists and objects that a module exports. */
const SHARED_STATE = [
  `${IN_A_MODULE}[kind!="const"]`,
  `${IN_A_MODULE} > [init.type="NewExpression"]`,
  `Program > VariableDeclaration > [init.type=/^(Array|Object)Expression$/] > Identifier:not(:has(${IS_READONLY}))`,
];

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { files: ['**/*.{js,cjs}'], languageOptions: { globals: { console: 'readonly', process: 'readonly' } } },
  {
    files: ['**/*.{ts,tsx}'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: 'tsconfig.lint.json' } },
    rules: {
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      // It objects to `for (;; await sleep())`, which is how waits are written here.
      '@typescript-eslint/no-confusing-void-expression': 'off',
    },
  },
  {
    files: ['src/**'],
    rules: {
      '@typescript-eslint/explicit-module-boundary-types': 'error',
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  {
    files: ['src/**'],
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts', '.tsx'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts', '.tsx'] },
      'import-x/resolver-next': [createNodeResolver({ extensionAlias: { '.js': ['.ts', '.tsx', '.js'] } })],
    },
    rules: { 'import-x/no-cycle': ['error', { ignoreExternal: true }] },
  },
  ...Object.keys(LAYERS).map((layer) => importRule(layer)),
  ...IMPURE.map((files) => ({ ...importRule(files.split('/')[1], false), files: [files] })),
  {
    files: ['src/{workflows,model,planning,pipeline}/**', 'src/scheduler/rollout-request.ts'],
    // Only activities use it.
    ignores: ['src/planning/preflight/room.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: SHARED_STATE.join(),
          message: "A worker's runs share each module. Make this read-only, or keep it in an object of the run.",
        },
      ],
    },
  },
  {
    files: ['src/console/web/**/*.{ts,tsx}'],
    extends: [reactHooks.configs.flat.recommended],
    languageOptions: { parserOptions: { project: 'src/console/web/tsconfig.json' } },
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(node:|@temporalio/|@kubernetes/|(\\.\\./)+(cli|client|server|temporal)/)',
              message: 'The web application runs in a browser, and may import only api.ts, model and audit.',
            },
          ],
        },
      ],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            ':matches(Identifier, JSXIdentifier)[name=/^(dangerouslySetInnerHTML|innerHTML|insertAdjacentHTML)$/]',
          message: "Users' text stays text. Show a part of the report with ReportPart.",
        },
      ],
    },
  },
  {
    // A mistake that the referee shared with the product would pass unseen. The ledger alone may use the API client.
    files: ['test/chaos/referee/**', 'test/chaos/draw.ts', 'test/support/{referee,workloads,eventually}.ts'],
    rules: {
      '@typescript-eslint/no-restricted-imports': [
        'error',
        {
          patterns: [
            { regex: '/src/(?!kubernetes/(api|informer|resources)\\.js$)', message: 'The referee judges by itself.' },
            {
              regex:
                '^\\.\\./(?!\\.\\./|draw\\.js$|support/workloads\\.js$)|/support/(?!(referee|workloads|eventually)\\.js$)',
              message: 'That file may import the product.',
            },
          ],
        },
      ],
    },
  },
  {
    // Tests carry no annotations, and poke at JSON. A promise that is not awaited is still caught.
    files: ['test/**', 'bench/**'],
    rules: Object.fromEntries(
      [
        'no-explicit-any',
        'no-non-null-assertion',
        'no-unsafe-argument',
        'no-unsafe-assignment',
        'no-unsafe-call',
        'no-unsafe-member-access',
        'no-unsafe-return',
        'restrict-plus-operands',
        'restrict-template-expressions',
      ].map((rule) => [`@typescript-eslint/${rule}`, 'off']),
    ),
  },
);
