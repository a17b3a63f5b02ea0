import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './project.js';

export const PAGES = ['.', 'docs'].flatMap((folder) =>
  readdirSync(join(ROOT, folder), { recursive: folder === 'docs', encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);

const FENCE =
  /^(?<indent>[ >]*)(?<mark>`{3,}|~{3,}) *(?<language>\S*)(?<info>.*)\n(?<body>[\s\S]*?)^[ >]*\k<mark> *$/gm;

/** The fenced blocks of a page, those in lists and quotes too. */
export function fencesOf(page, text = readFileSync(join(ROOT, page), 'utf8')) {
  return [...text.matchAll(FENCE)].map(({ index, groups }: any) => ({
    page,
    line: text.slice(0, index).split('\n').length,
    language: groups.language,
    title: /title="([\w./-]+)"/.exec(groups.info)?.[1],
    source: groups.body.replace(new RegExp(`^[ >]{0,${groups.indent.length}}`, 'gm'), ''),
  }));
}
