interface Flag {
  name: string;
  value: string;
  /** The one or two arguments that spell it. */
  words: string[];
}

const FLAG = /^(?:--([\w-]+)(?:=|$)|-(v)=?)(.*)$/s;

/** The scheduler takes no other arguments, so a bare word is always the value of the flag before it. */
export function parseFlags(words: string[]): Flag[] {
  const flags: Flag[] = [];
  for (let at = 0; at < words.length; at++) {
    const [word = '', next] = words.slice(at, at + 2);
    const [, long, short, value = ''] = FLAG.exec(word) ?? [];
    const name = (long ?? short ?? '').replaceAll('_', '-');
    if (!name || value || word.includes('=')) flags.push({ name, value, words: [word] });
    else if (next === undefined || next.startsWith('-')) flags.push({ name, value: 'true', words: [word] });
    else flags.push({ name, value: next, words: [word, words[++at] ?? ''] });
  }
  return flags;
}

const bare = (name: string): string => name.replace(/^-+/, '');

/** The last one counts. A flag without a value reads `true`. */
export function flagValue(flags: string[], name: string): string | undefined {
  return parseFlags(flags).findLast((flag) => flag.name === bare(name))?.value;
}

/** Sets a flag where it first stands, or at the end. `undefined` takes it out. */
export function withFlag(flags: string[], name: string, value: string | undefined): string[] {
  const spelt = value === undefined ? [] : [`--${bare(name)}=${value}`];
  const parsed = parseFlags(flags);
  const first = parsed.find((flag) => flag.name === bare(name));
  if (!first) return [...flags, ...spelt];
  return parsed.flatMap((flag) => (flag === first ? spelt : flag.name === first.name ? [] : flag.words));
}
