import { closest, distance } from 'fastest-levenshtein';

/** The candidate that `word` was probably meant to be, if any is close. */
export function nearMatch(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0 || word.length > 300) return undefined;
  const fold = (text: string): string => text.toLowerCase().replace(/[-_]/g, '');
  const folded = candidates.map(fold);
  const best = closest(fold(word), folded);
  return distance(fold(word), best) <= Math.max(1, word.length / 3) ? candidates[folded.indexOf(best)] : undefined;
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

/** A registry's name or a whole digest would fill the room, and push out the tags that differ. */
export function shortImage(image: string): string {
  return image.slice(image.lastIndexOf('/') + 1).replace(/(@sha256:.{12}).*/, '$1');
}

/** "a, b and 3 more" */
export function someOf(names: string[], most: number): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
