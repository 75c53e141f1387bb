import { fileURLToPath } from 'node:url';

/** The built web application. This file is as deep in the package as the bundle that it becomes a part of. */
export const PAGES = fileURLToPath(new URL('../../dist/console', import.meta.url));
