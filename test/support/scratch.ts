import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const folders: string[] = [];

afterAll(() => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** Writes a file into a folder of its own, which lasts until the test file ends. */
export function scratchFile(name: string, content: string | Buffer): string {
  folders.push(mkdtempSync(join(tmpdir(), 'stormbrake-')));
  const path = join(folders.at(-1) as string, name);
  writeFileSync(path, content);
  return path;
}
