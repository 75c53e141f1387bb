#!/usr/bin/env node
import { CommanderError } from 'commander';
import { invalidInput } from '../model/findings.js';
import { Output } from './views/output.js';
import { createProgram } from './program.js';

const output = new Output(process.argv);
let code: number;
try {
  let outcome = 0;
  await createProgram(output, (exitCode) => {
    outcome = exitCode;
  }).parseAsync();
  code = outcome;
} catch (thrown) {
  if (!(thrown instanceof CommanderError)) code = output.failure(thrown);
  else if (thrown.exitCode === 0) code = 0;
  else {
    const message = thrown.code === 'commander.help' ? 'A command is needed.' : thrown.message.replace(/^error: /, '');
    code = output.failure(invalidInput(message.replaceAll('\n', ' '), 'See --help.'));
  }
}
await output.exit(code);
