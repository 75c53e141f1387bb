// `npm start`: the demonstration, or with arguments, `rollward dev` for a cluster of the user's.
const args = process.argv.slice(2);
if (args.length > 0) {
  process.argv = [...process.argv.slice(0, 2), 'dev', ...args];
  await import('./main.js');
} else {
  const [{ demonstrate }, { Output }] = await Promise.all([import('./commands/demo.js'), import('./views/output.js')]);
  const output = new Output([]);
  await output.exit(await demonstrate(output).catch((thrown: unknown) => output.failure(thrown)));
}

export {};
