import { parentPort } from 'node:worker_threads';
import type { Grammar } from '../system/grammars.ts';
import { readTags } from './tags.ts';

parentPort?.on('message', async ({ grammar, text }: { grammar: Grammar; text: string }) =>
  parentPort?.postMessage(await readTags(grammar, text)),
);
