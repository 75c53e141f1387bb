import { invalidInput } from '../model/findings.js';

/** A value takes some hundred bytes once it is parsed, however few it has in the file, so a file's size bounds nothing. */
export const MOST_VALUES = 1_000_000;
export const MOST_DOCUMENTS = 50_000;

/** Counts what is read from the files of one command, and stops the parser at a limit. */
export class Allowance {
  #values = 0;
  #documents = 0;

  countValues(file: string, added: number): void {
    this.#values += added;
    if (this.#values > MOST_VALUES) refuse(file, 'a million values');
  }

  countDocument(file: string): void {
    if (++this.#documents > MOST_DOCUMENTS) refuse(file, '50,000 documents');
  }
}

function refuse(file: string, limit: string): never {
  throw invalidInput(`${file} takes the input past the limit of ${limit}.`, 'Split it, and give one part at a time.');
}
