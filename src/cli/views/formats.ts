import { stringify } from 'csv-stringify/sync';
import { asText } from '../../model/text.js';

export type Format = 'table' | 'json' | 'jsonl' | 'csv';
export type Cell = string | number | boolean | null | undefined;

/** One answer, in the shape that each format needs. */
export interface View {
  document: object;
  /** For people. */
  table: Cell[][];
  /** For spreadsheets. The first row has the columns' names. */
  sheet: Cell[][];
}

export type Columns<Row> = Record<string, (row: Row) => Cell>;

export function rowsOf<Row>(columns: Columns<Row>, rows: Row[]): Cell[][] {
  return [Object.keys(columns), ...rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)))];
}

export function shortened(text: string | null, widest = 60): string {
  const characters = Array.from(text ?? '');
  return characters.length > widest ? `${characters.slice(0, widest - 3).join('')}...` : (text ?? '');
}

export function render({ document, table, sheet }: View, format: Format): string {
  switch (format) {
    case 'json':
      return `${JSON.stringify(document, null, 2)}\n`;
    case 'jsonl':
      return [document]
        .flat()
        .map((item) => `${JSON.stringify(item)}\n`)
        .join('');
    case 'csv':
      return stringify(textOf(sheet, ''), { escape_formulas: true });
    case 'table':
      return aligned(textOf(table, '-'));
  }
}

/** Trimmed, because a spreadsheet that trims would find a formula behind a space. */
function textOf(rows: Cell[][], blank: string): string[][] {
  return rows.map((row) => row.map((cell) => asText(String(cell ?? '')).trim() || blank));
}

function aligned(rows: string[][]): string {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.length)));
  const padded = (row: string[]): string[] => row.map((cell, column) => cell.padEnd(widths[column] ?? 0));
  return rows.map((row) => `${padded(row).join('  ').trimEnd()}\n`).join('');
}
