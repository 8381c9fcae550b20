import { StartFailure } from '../backend.ts';

/** vLLM's flags by their long name, each with the words that stand for it on the command line. */
export type Flags = Map<string, string[]>;

const SHORT: Record<string, string> = {
  '-tp': '--tensor-parallel-size',
  '-pp': '--pipeline-parallel-size',
  '-dp': '--data-parallel-size',
  '-q': '--quantization',
};

const RESERVED: Record<string, string> = {
  '--api-key': 'Junior generates the key, and keeps it off the command line',
  '--hf-token': 'store the token in Junior instead, which keeps it off the command line',
  '--host': 'Junior publishes the server on loopback',
  '--port': 'Junior publishes the server on loopback',
  '--uds': 'Junior publishes the server on loopback',
  '--model': 'the chosen model is the one that is served',
};

/** Reads command-line words. A flag that comes again replaces the earlier one, in any of its spellings. */
export function readFlags(words: string[]): Flags {
  const flags: Flags = new Map();
  let current: string[] | undefined;
  for (const word of words) {
    if (/^--?[a-z]/i.test(word)) {
      current = [];
      flags.set(nameOf(word), current);
    }
    if (!current) throw new StartFailure('The extra flags must begin with a flag, such as --max-num-seqs 8.');
    current.push(word);
  }
  return flags;
}

export function userFlags(words: string[]): Flags {
  const flags = readFlags(words);
  for (const [name, why] of Object.entries(RESERVED)) {
    if (flags.has(name)) throw new StartFailure(`Remove ${name} from the extra flags: ${why}.`);
  }
  return flags;
}

function nameOf(word: string): string {
  const name = word
    .replace(/=.*/s, '')
    .replaceAll('_', '-')
    .replace(/^--no-/, '--');
  return SHORT[name] ?? name;
}

export function wordsOf(flags: Flags): string[] {
  return [...flags.values()].flat();
}

/** A flag's value, when it is a positive number. */
export function numberOf(flags: Flags, name: string): number | undefined {
  const [flag = '', value] = flags.get(name) ?? [];
  const number = Number(value ?? flag.split('=')[1]);
  return number > 0 ? number : undefined;
}
