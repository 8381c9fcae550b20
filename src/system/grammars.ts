import { createRequire } from 'node:module';
import { extname } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';

const EXTENSIONS = {
  javascript: ['.js', '.jsx', '.mjs', '.cjs'],
  typescript: ['.ts', '.mts', '.cts'],
  tsx: ['.tsx'],
  python: ['.py', '.pyi'],
  go: ['.go'],
  rust: ['.rs'],
  php: ['.php'],
  java: ['.java'],
  ruby: ['.rb'],
  'c-sharp': ['.cs'],
  bash: ['.sh', '.bash'],
  cpp: ['.c', '.h', '.cc', '.cpp', '.cxx', '.hh', '.hpp', '.hxx', '.cu', '.cuh'],
};
export type Grammar = keyof typeof EXTENSIONS;

/** Error recovery can take minutes on text that is nothing like its language. */
const PARSE_MS = 2_000;

const require = createRequire(import.meta.url);
const parsers = new Map<Grammar, Promise<TreeSitter.Parser>>();
let runtime: Promise<typeof TreeSitter> | undefined;

const BY_EXTENSION = new Map(
  (Object.keys(EXTENSIONS) as Grammar[]).flatMap((grammar) => EXTENSIONS[grammar].map((ending) => [ending, grammar])),
);

export function outlineGrammarOf(path: string): Grammar | undefined {
  return BY_EXTENSION.get(extname(path).toLowerCase());
}

/** One that can judge a file. Macros make the grammar of C and C++ reject too much valid code. */
export function grammarOf(path: string): Grammar | undefined {
  const grammar = outlineGrammarOf(path);
  return grammar === 'cpp' ? undefined : grammar;
}

/** Gives `read` the text's syntax tree, which lives only for that call. Undefined where parsing took too long. */
export async function withTree<Result>(
  grammar: Grammar,
  text: string,
  read: (root: TreeSitter.Node) => Result,
): Promise<Result | undefined> {
  return readTree(await parserFor(grammar), text, read);
}

export function readTree<Result>(
  parser: TreeSitter.Parser,
  text: string,
  read: (root: TreeSitter.Node) => Result,
): Result | undefined {
  const deadline = performance.now() + PARSE_MS;
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  if (!tree) {
    parser.reset();
    return undefined;
  }
  try {
    return read(tree.rootNode);
  } finally {
    tree.delete();
  }
}

export function parserFor(grammar: Grammar): Promise<TreeSitter.Parser> {
  const parser = parsers.get(grammar) ?? loadParser(grammar);
  parsers.set(grammar, parser);
  return parser;
}

async function loadParser(grammar: Grammar): Promise<TreeSitter.Parser> {
  runtime ??= loadRuntime();
  const { Language, Parser } = await runtime;
  const language = await Language.load(require.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`));
  return new Parser().setLanguage(language);
}

async function loadRuntime(): Promise<typeof TreeSitter> {
  // V8's optimising compiler takes 20 MiB over a grammar's huge lexer, and small files parse no faster for it.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering --wasm-lazy-validation');
  const treeSitter: typeof TreeSitter = require('@vscode/tree-sitter-wasm');
  await treeSitter.Parser.init();
  return treeSitter;
}
