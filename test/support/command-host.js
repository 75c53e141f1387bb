// Runs the built command for its parent, one call after another, and so loads and warms its libraries only once.
import { pathToFileURL } from 'node:url';

const [node, , program] = process.argv;
let calls = 0;

for (const name of ['stdout', 'stderr']) {
  process[name].setMaxListeners(0);
  process[name].write = (text, written) => process.send({ [name]: String(text) }, () => written?.());
}
process.setMaxListeners(0);
process.on('disconnect', process.exit.bind(process));

process.on('message', async ({ args, env }) => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.argv = [node, program, ...args];
  let code;
  process.exit = (given) => (code ??= given);
  // The query makes Node run the entry point again. What that imports stays loaded.
  await import(`${pathToFileURL(program)}?call=${calls++}`);
  process.send({ code: code ?? 0 });
});
