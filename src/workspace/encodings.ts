import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';

/** Neither direction adds or drops a byte order mark. */
export type Encoding = { name: string; decode(bytes: Buffer): string; encode(text: string): Buffer };

// The tables of legacy encodings are large, and most projects never need them.
const load = createRequire(import.meta.url);

const native = (name: string, as: BufferEncoding): Encoding => ({
  name,
  decode: (bytes) => bytes.toString(as),
  encode: (text) => Buffer.from(text, as),
});

function fromTables(name: string): Encoding {
  const iconv = (): typeof import('iconv-lite') => load('iconv-lite');
  return {
    name,
    decode: (bytes) => iconv().decode(bytes, name, { stripBOM: false }),
    encode: (text) => iconv().encode(text, name),
  };
}

const UTF8 = native('UTF-8', 'utf8');
const UTF16LE = native('UTF-16LE', 'utf16le');
const UTF16BE = fromTables('UTF-16BE');
const MARKS: [Buffer, Encoding][] = [
  [Buffer.from('efbbbf', 'hex'), UTF8],
  [Buffer.from('fffe0000', 'hex'), fromTables('UTF-32LE')],
  [Buffer.from('0000feff', 'hex'), fromTables('UTF-32BE')],
  [Buffer.from('fffe', 'hex'), UTF16LE],
  [Buffer.from('feff', 'hex'), UTF16BE],
];
const SAMPLE = 8_192;

/** The encoding of a file and the length of its byte order mark, or undefined for a binary file. */
export function detectEncoding(bytes: Buffer): { encoding: Encoding; bom: number } | undefined {
  const marked = MARKS.find(([mark]) => mark.equals(bytes.subarray(0, mark.length)));
  if (marked) return { encoding: marked[1], bom: marked[0].length };
  const encoding = bytes.includes(0) ? unmarkedUtf16(bytes) : isUtf8(bytes) ? UTF8 : legacy(bytes);
  return encoding && { encoding, bom: 0 };
}

/** Spaces, digits and line ends put their zero bytes on one side of each pair. */
function unmarkedUtf16(bytes: Buffer): Encoding | undefined {
  if (bytes.length % 2 !== 0) return undefined;
  const sample = bytes.subarray(0, SAMPLE);
  const zeros = (side: number): number => sample.filter((byte, index) => byte === 0 && index % 2 === side).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (Math.max(even, odd) < sample.length / 16 || Math.min(even, odd) * 4 > Math.max(even, odd)) return undefined;
  const encoding = odd > even ? UTF16LE : UTF16BE;
  return controlsIn(encoding.decode(sample)) === 0 ? encoding : undefined;
}

function controlsIn(text: string): number {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what tells binary data from text
  return text.match(/[\x00-\x08\x0e-\x19\x1c-\x1f]/g)?.length ?? 0;
}

function legacy(bytes: Buffer): Encoding | undefined {
  const latin = bytes.toString('latin1');
  if (controlsIn(latin.slice(0, SAMPLE)) > Math.min(latin.length, SAMPLE) / 50) return undefined;
  if (isDamagedUtf8(bytes)) return UTF8;
  // The code around them would drown the few words that tell one encoding from another.
  const words = (latin.match(/[a-z]{0,20}[\x80-\xff][\x40-\xff]*/gi) ?? []).slice(0, 2_000).join(' ');
  const sample = Buffer.from(words, 'latin1');
  const candidates = [declared(latin), ...guesses(sample), 'windows-1252'];
  const iconv: typeof import('iconv-lite') = load('iconv-lite');
  const fitting = candidates
    .flatMap((name) => (name && !/^utf|2022/i.test(name) && iconv.encodingExists(name) ? [fromTables(name)] : []))
    .find((encoding) => !/[\ufffd\x80-\x9f]/.test(encoding.decode(sample)));
  return fitting ?? native('ISO-8859-1', 'latin1');
}

function isDamagedUtf8(bytes: Buffer): boolean {
  const text = bytes.toString('utf8');
  return (text.match(/[^\p{ASCII}\ufffd]/gu)?.length ?? 0) >= 2 * (text.match(/\ufffd/g)?.length ?? 0);
}

/** As Python, XML, HTML and CSS files state it. */
function declared(latin: string): string | undefined {
  return /(?:coding|charset)\s*[:= ]\s*["']?([\w-]+)/i.exec(latin.slice(0, 512))?.[1];
}

/** The detector needs a paragraph. Source files often have a comment or two, so the commonest cases have tests here. */
function guesses(sample: Buffer): string[] {
  const latin = sample.toString('latin1');
  const high = latin.match(/[\x80-\xff]/g)?.length ?? 0;
  const chardet: typeof import('chardet') = load('chardet');
  const ranked = (wanted: RegExp, least: number): string[] =>
    chardet
      .analyse(sample)
      .filter(({ name, confidence }) => wanted.test(name) && confidence >= least)
      .map(({ name }) => (name === 'ISO-8859-1' ? 'windows-1252' : name));

  // Lone accented letters and signs are Latin script; the other scripts come in runs.
  const inRuns = (latin.match(/[\x80-\xff]{3,}|(?:[\x81-\x9f][\x40-\xfc]){2,}/g) ?? []).join('').length;
  if (inRuns * 3 < high) return [...ranked(/8859-[129]$|125[024]$/, 30), 'windows-1252', 'windows-1250'];

  const commonLetters = (name: string): number =>
    fromTables(name)
      .decode(sample)
      .match(/[оеаинтсрвлкмдпу]/g)?.length ?? 0;
  const russian = ['windows-1251', 'KOI8-R', 'cp866'].filter((name) => commonLetters(name) > 0.6 * high);
  const pairs = (form: RegExp): boolean => 2 * (latin.match(form)?.length ?? 0) === high;
  const korean = high >= 8 && pairs(/[\xb0-\xc8][\xa1-\xfe]/g) ? ['EUC-KR'] : [];
  const chinese = pairs(/[\xa1\xa3\xb0-\xd7][\xa1-\xfe]/g) ? ['GB18030'] : [];
  const otherScripts = /^(?!.*(8859-[129]|125[0247])$)/;
  return [...ranked(otherScripts, 60), ...russian, ...korean, ...chinese, ...ranked(otherScripts, 0)];
}
