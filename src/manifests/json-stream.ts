export interface Piece {
  text: string;
  line: number;
}

/** Cuts JSON objects that follow one another, as jq prints them, into pieces. Any other text is one piece. */
export function* splitJsonStream(text: string): Generator<Piece> {
  const isJson = /^\s*\{\s*["}]/.test(text);
  const next = /\s*\{/y;
  let [start, startLine, line, depth, quoted] = [0, 1, 1, 0, false];
  for (let at = 0; isJson && at < text.length; at++) {
    const character = text[at];
    if (character === '\n') line++;
    else if (character === '"') quoted = !quoted;
    else if (quoted) at += character === '\\' ? 1 : 0;
    else if (character === '{') depth++;
    else if (character === '}' && --depth === 0) {
      next.lastIndex = at + 1;
      if (!next.test(text)) break;
      yield { text: text.slice(start, at + 1), line: startLine };
      [start, startLine] = [at + 1, line];
    }
  }
  yield { text: text.slice(start), line: startLine };
}
