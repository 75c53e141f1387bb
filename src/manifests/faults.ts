import { type Finding, findingsOf, invalidInput, Problem } from '../model/findings.js';
import { formatPath, type Path } from '../model/json.js';

export function faultAt(place: string, path: Path, message: string, remedy: string): Problem {
  return invalidInput(`${place}:${path.length > 0 ? ` ${formatPath(path)}:` : ''} ${message}.`, remedy);
}

/** A caught `Problem` with a place before each message that `placeOf` can locate. Any other error is thrown on. */
export function withPlaces(thrown: unknown, placeOf: (message: string) => string | undefined): Problem {
  const placed = (finding: Finding): Finding => {
    const place = placeOf(finding.message);
    return place === undefined ? finding : { ...finding, message: `${place}: ${finding.message}` };
  };
  return new Problem(...findingsOf(thrown).map(placed));
}
