import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { must, ROOT } from './programs.ts';

const STAMP = join(ROOT, 'out', '.built');
const INPUTS = ['package-lock.json', 'electron.vite.config.ts', 'engine.vite.config.ts'];
const INPUT_FOLDERS = ['src', 'resources'];

const modified = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

export function build(): void {
  must('vite', 'build', '--config', 'engine.vite.config.ts', '--logLevel', 'warn');
  must('electron-vite', 'build', '--logLevel', 'warn');
  writeFileSync(STAMP, '');
}

export function buildIfStale(): void {
  const inFolders = INPUT_FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((path) => join(folder, path)),
  );
  const built = modified(STAMP);
  if ([...INPUTS, ...inFolders].some((path) => modified(join(ROOT, path)) > built)) build();
}
