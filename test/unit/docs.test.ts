import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';

const filesIn = (folder: string, name: RegExp): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => name.test(file))
    .map((file) => join(folder, file));

const withoutCodeBlocks = (page: string): string => readFileSync(page, 'utf8').replace(/^```[\s\S]*?^```/gm, '');

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page: string): string[] =>
  [...withoutCodeBlocks(page).matchAll(/^#+ (.+)$/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function isBroken(link: string): boolean {
  const [path = '', anchor] = link.split('#');
  return !existsSync(path) || (anchor !== undefined && !anchorsOf(path).includes(anchor));
}

test('every relative link in the docs leads to a file, and to a heading of that file', () => {
  const links = ['README.md', 'CHANGELOG.md', ...filesIn('docs', /\.md$/)].flatMap((page) =>
    [...withoutCodeBlocks(page).matchAll(/\]\((?!\w+:)([^)]+)\)/g)].map(([, link = '']) => ({
      page,
      link: link.startsWith('#') ? page + link : join(dirname(page), link),
    })),
  );
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(({ link }) => isBroken(link))).toEqual([]);
});

test('every docs page that a message or a comment names exists', () => {
  const files = ['src', 'deploy', 'examples'].flatMap((folder) => filesIn(folder, /\.(ts|yaml)$/));
  const links = [...files, 'docker-compose.yml'].flatMap((file) =>
    [...readFileSync(file, 'utf8').matchAll(/\bdocs\/[\w/-]+\.md(#[\w-]+)?/g)].map(([link]) => ({ file, link })),
  );
  expect(links.length).toBeGreaterThan(0);
  expect(links.filter(({ link }) => isBroken(link))).toEqual([]);
});
