#!/usr/bin/env node
import { CommanderError } from 'commander';
import { invalidInput } from '../model/findings.js';
import { createProgram } from './program.js';
import { Output } from './views/output.js';

const output = new Output(process.argv);
try {
  await createProgram(output).parseAsync();
} catch (thrown) {
  await output.exit(exitCodeFor(thrown));
}

/** Commander throws after it has printed the help or the version too. */
function exitCodeFor(thrown: unknown): number {
  if (!(thrown instanceof CommanderError)) return output.failure(thrown);
  if (thrown.exitCode === 0) return 0;
  const message = thrown.code === 'commander.help' ? 'A command is needed.' : thrown.message.replace(/^error: /, '');
  return output.failure(invalidInput(message.replaceAll('\n', ' '), 'See --help.'));
}
