#!/usr/bin/env node
import { existsSync } from 'node:fs';
import module from 'node:module';
import { cachedNode, handOver, isSuitable } from './suitable-node.js';

// Checked before anything native loads: better-sqlite3 crashes an older Node outright.
const LEAST_NODE = [22, 12];
const cli = new URL('../out/engine/cli.js', import.meta.url);

if (!isSuitable(LEAST_NODE)) {
  handOver(cachedNode(LEAST_NODE), process.argv.slice(1), process.env);
} else if (existsSync(cli)) {
  module.enableCompileCache();
  await import(cli.href);
} else {
  console.error('Junior is not built. Run "npm run build" first.');
  process.exitCode = 1;
}
