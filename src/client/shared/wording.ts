export { shellWord } from '../../model/shell-word.js';

export function placeOf(cluster: string, namespace: string | null | undefined): string {
  return namespace ? `${cluster}, namespace ${namespace}` : cluster;
}
