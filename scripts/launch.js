// Every npm script starts here, on whatever Node the machine has: find a suitable Node, install, then run the task.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { cachedNode, envFor, handOver, isSuitable } from '../bin/suitable-node.js';

// The scripts are TypeScript that Node runs directly, which takes a little more than Junior itself does.
const LEAST_NODE = [22, 18];
const at = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const modified = (path) => statSync(at(path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

const node = isSuitable(LEAST_NODE) ? process.execPath : cachedNode(LEAST_NODE);
const env = envFor(node);

// npm runs `prepare` at the end of an install of its own, and before it packs, where nothing may be installed yet.
const installing = process.env.npm_lifecycle_event === 'prepare' && process.env.npm_command !== 'pack';
if (!installing && modified('node_modules/.package-lock.json') < modified('package-lock.json')) {
  const options = { cwd: at(''), env, stdio: 'inherit', shell: true };
  // No package needs its install script, and npm would run node-gyp for better-sqlite3, which takes Python and make.
  const { status } = spawnSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', options);
  if (status !== 0) process.exit(status ?? 1);
}
handOver(node, [at('scripts/tasks.ts'), ...process.argv.slice(2)], env);
