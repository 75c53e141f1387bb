export type { Setup } from './config.js';
export { type Conversion, type ConversionTask, convertSetup } from './convert.js';
export { compareWeights, parseExpectations } from './expectations.js';
export { flagValue, withFlag } from './flags.js';
export { type Inspection, inspectSetup, weightsOfDump } from './inspect.js';
export { minorOfImage, parseVersion } from './versions.js';
