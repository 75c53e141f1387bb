import { error, type Finding, invalidInput } from '../model/findings.js';
import type { ProfileWeights, Weights } from '../model/scheduler.js';
import { nearMatch } from '../model/wording.js';

/** From words such as `A=3` and `B=2,my-profile/C=0`. */
export function parseExpectations(words: string[]): Weights {
  const expected = new Map<string, number>();
  for (const word of words.flatMap((text) => text.split(','))) {
    const [, key, weight] = /^\s*((?:[^\s=]+\/)?[^\s=/]+)\s*=\s*(\d{1,10})\s*$/.exec(word) ?? [];
    if (!key)
      throw invalidInput(
        `--expect: "${word.slice(0, 80)}" is not a plugin and a weight.`,
        'Write TaintToleration=3, or PROFILE/TaintToleration=3.',
      );
    if ((expected.get(key) ?? Number(weight)) !== Number(weight))
      throw invalidInput(`--expect gives ${key} two weights.`, 'Give one.');
    expected.set(key, Number(weight));
  }
  return Object.fromEntries(expected);
}

const mismatch = (message: string, remedy: string): Finding => error('WeightMismatch', message, remedy);

function compareOne({ name, scoreWeights }: ProfileWeights, plugin: string, weight: number, who: string): Finding[] {
  const actual = Object.hasOwn(scoreWeights, plugin) ? scoreWeights[plugin] : 0;
  if (actual === weight) return [];
  const meant = actual ? undefined : nearMatch(plugin, Object.keys(scoreWeights));
  const fact = actual ? `weighs ${plugin} ${actual}` : `does not score with ${plugin}`;
  return [
    mismatch(
      `${who}: profile ${name} ${fact}; expected ${weight || 'it not to score'}.`,
      meant
        ? `Did you mean ${meant}?`
        : 'Set the weight in the file, or take new defaults with rollward scheduler convert.',
    ),
  ];
}

/** A key is `Plugin`, for every profile that has no key of its own, or `profile/Plugin`. 0 means "does not score". */
export function compareWeights(expected: Weights, profiles: ProfileWeights[], who: string): Finding[] {
  return Object.entries(expected).flatMap(([key, weight]) => {
    const cut = key.lastIndexOf('/');
    const [wanted, plugin] = [key.slice(0, Math.max(cut, 0)), key.slice(cut + 1)];
    const known = profiles.map(({ name }) => name);
    if (wanted ? !known.includes(wanted) : known.length === 0)
      return [
        mismatch(`${who} has no profile${wanted && ` ${wanted}`}.`, `Its profiles are: ${known.join(', ') || 'none'}.`),
      ];
    return profiles
      .filter(({ name }) => (wanted ? name === wanted : !Object.hasOwn(expected, `${name}/${plugin}`)))
      .flatMap((profile) => compareOne(profile, plugin, weight, who));
  });
}
