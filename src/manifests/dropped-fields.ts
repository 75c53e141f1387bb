import { formatPath, isObject, omit, type Path } from '../model/json.js';

/** An export has this, and OpenShift clears it when the object is created. */
const SERVERS_OWN = /\.imageChangeParams\.lastTriggeredImage$/;

/** The server leaves a value out when it is empty, so its absence says nothing. */
function isEmpty(value: unknown): boolean {
  if (Array.isArray(value)) return value.length === 0;
  return isObject(value) ? Object.values(value).every(isEmpty) : !value;
}

/**
 * The paths of what was sent and did not come back. Only presence is compared, so defaults, normalised quantities
 * and a webhook's additions are no finding.
 */
export function droppedFields(sent: object, returned: object): string[] {
  return compare(omit(sent, 'status'), returned, [])
    .map(formatPath)
    .filter((path) => !SERVERS_OWN.test(path));
}

function compare(sent: unknown, returned: unknown, path: Path): Path[] {
  if (isEmpty(sent)) return [];
  if (returned === undefined || returned === null) return [path];
  if (isObject(sent) && isObject(returned)) {
    return Object.entries(sent).flatMap(([key, value]) =>
      compare(value, Object.hasOwn(returned, key) ? returned[key] : undefined, [...path, key]),
    );
  }
  if (!Array.isArray(sent) || !Array.isArray(returned)) return [];
  return sent.flatMap((item: unknown, index) => {
    // A webhook may have inserted items of its own.
    const moved = returned.length !== sent.length;
    const name = isObject(item) ? item.name : undefined;
    const candidates = moved
      ? returned.filter((other) => name === undefined || (isObject(other) && other.name === name))
      : [returned[index]];
    const differences = candidates.map((other) => compare(item, other, [...path, index]));
    return differences.sort((a, b) => a.length - b.length)[0] ?? [[...path, index]];
  });
}
