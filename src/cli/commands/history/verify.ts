import { verifyArchive } from '../../../audit/archive/verify.js';
import { EXIT } from '../../../model/result.js';
import { count } from '../../../model/wording.js';
import type { Output } from '../../views/output.js';

export function historyVerify(options: { digest?: string }, output: Output, folder: string): Promise<number> {
  const verification = verifyArchive(folder, options.digest);
  const { records, digest, covered, findings } = verification;
  const document = { schemaVersion: 1, ...verification };
  output.findings(findings);
  if (digest === null) {
    output.print(document, [`damaged: ${count(findings.length, 'fault')}.`]);
    return Promise.resolve(EXIT.badInput);
  }
  output.say(
    covered === null
      ? 'Keep the digest elsewhere. Without --digest, a removed end or a rewritten chain goes unnoticed.'
      : `The kept digest vouches for the first ${covered} of ${count(records, 'record')}.`,
  );
  output.print(document, [`whole: ${count(records, 'record')}.`, `Digest: ${digest}`]);
  return Promise.resolve(EXIT.ok);
}
