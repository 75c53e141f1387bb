import type { Command, Option } from 'commander';
import { serverFlags } from './views/local-server.js';
import type { Output } from './views/output.js';

/** Commands are loaded when they run, because the Temporal and Kubernetes clients take a second to import. */
type Load = () => Promise<(options: never, output: Output, ...words: never[]) => Promise<number>>;
export type AddCommand = (usage: string, description: string, options: Option[], load: Load) => Command;

/** Gives a function that adds commands below `parent`. Each ends the process with the exit code that it returns. */
export function commandAdder(parent: Command, output: Output): AddCommand {
  return (usage, description, options, load) => {
    const command = parent.command(usage).description(description);
    for (const option of options) command.addOption(option);
    return command.action(async () => {
      const run = await load();
      output.serverFlags = serverFlags(command.opts());
      await output.exit(await run(command.opts<never>(), output, ...(command.args as never[])));
    });
  };
}
