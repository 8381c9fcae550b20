/** Parses on a thread of its own, which ends when it is idle and so gives its memory back. */
import { once } from 'node:events';
import { extname } from 'node:path';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { type Grammar, outlineGrammarOf } from '../system/grammars.ts';
import { skippedAs, type Tags } from './tags.ts';

export const SOURCE_LIMIT = 1_500_000;
/** People write no such lines, on average. */
const MINIFIED_LINE = 400;
const LEAST_MINIFIED = 5_000;
const IDLE_MS = 30_000;

const inTurn = pLimit(1);
let worker: Worker | undefined;
let idle: NodeJS.Timeout | undefined;

/** Undefined for a language with no grammar. */
export async function tagsOf(path: string, text: string): Promise<Tags | undefined> {
  const grammar = outlineGrammarOf(path);
  if (!grammar) return undefined;
  if (text.length > SOURCE_LIMIT) return skippedAs('too large');
  if (text.length > LEAST_MINIFIED && text.length / text.split('\n').length > MINIFIED_LINE)
    return skippedAs('minified');
  return inTurn(parse, grammar, text);
}

async function parse(grammar: Grammar, text: string): Promise<Tags> {
  clearTimeout(idle);
  // The file has this one's ending, as source and in the bundle alike.
  worker ??= new Worker(new URL(`parse-worker${extname(import.meta.url)}`, import.meta.url), {
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 8 },
  });
  const thread = worker;
  const end = (): void => {
    worker = undefined;
    void thread.terminate();
  };
  thread.ref();
  thread.postMessage({ grammar, text });
  try {
    const [tags] = await once(thread, 'message');
    thread.unref();
    idle = setTimeout(end, IDLE_MS).unref();
    return tags;
  } catch (error) {
    end();
    if (error instanceof Error && error.name === 'RuntimeError') return skippedAs('it crashed the parser');
    throw error;
  }
}
