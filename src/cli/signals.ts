/** Resolves with the shell's exit code for the first SIGINT or SIGTERM. A second one ends the process at once. */
export function interruption(): Promise<number> {
  return new Promise((resolve) => {
    // A process that was started with an IPC channel, as in the demonstration, does not outlive its parent.
    process.once('disconnect', () => resolve(143));
    process.once('SIGINT', () => resolve(130));
    process.once('SIGTERM', () => resolve(143));
  });
}
