/** Text that is piped into a command. A pipe that stays open and silent, as many launchers leave it, is not waited for. */
import { fstatSync } from 'node:fs';
import { stripVTControlCharacters } from 'node:util';
import { MESSAGE_LIMIT } from '../protocol/chats.ts';
import type { Attachment } from '../protocol/events.ts';
import { Problem, unlessFailed } from '../protocol/problem.ts';
import { countOf } from '../protocol/sizes.ts';
import { decodeText } from '../workspace/text.ts';
import { askOnTerminalDevice, printNote } from './terminal.ts';

/**
 * How long a pipe may be silent. A test run can be, for minutes, and a person who sees the wait can end it. Node gives
 * every child a socket, used or not, so one of those gets only a moment to begin.
 */
const SILENCE_MS = { watched: 300_000, unwatched: 15_000, unusedSocket: 100 };
const NOTE_AFTER_MS = 1_500;
/** No encoding takes more than four bytes for a character. */
const MOST_BYTES = MESSAGE_LIMIT * 4;

export async function pipedAttachments(): Promise<Attachment[]> {
  const input = unlessFailed(() => fstatSync(0));
  if (!input || !(input.isFIFO() || input.isFile() || input.isSocket())) return [];
  const silenceMs = process.stderr.isTTY ? SILENCE_MS.watched : SILENCE_MS.unwatched;
  const noting = setTimeout(
    printNote,
    NOTE_AFTER_MS,
    'Waiting for the piped input to end. To do without it, add </dev/null.',
  );
  const { bytes, ended } = await readInput(input.isSocket() ? SILENCE_MS.unusedSocket : silenceMs, silenceMs).finally(
    () => clearTimeout(noting),
  );
  if (bytes.length > MOST_BYTES)
    throw new Problem(
      `The piped text is over the limit of ${countOf(MESSAGE_LIMIT)} characters. Pipe in only the part that matters.`,
    );
  const text = decodeText(bytes)?.text;
  if (text === undefined) throw new Problem('What was piped in is not text.');
  if (!ended && (bytes.length > 0 || input.isFIFO()))
    printNote(
      `The piped input fell silent and is still open. Going on ${bytes.length > 0 ? 'with what came' : 'without it'}.`,
    );
  if (text.trim() === '') return [];
  askOnTerminalDevice();
  return [{ name: ended ? 'piped input' : 'piped input (unfinished)', text: stripVTControlCharacters(text) }];
}

function readInput(firstMs: number, laterMs: number): Promise<{ bytes: Buffer; ended: boolean }> {
  const { stdin } = process;
  const pieces: Buffer[] = [];
  let size = 0;
  return new Promise((resolve, reject) => {
    // On a busy machine the timer can fire with input still unread: one more turn of the loop reads it.
    const giveUpIn = (ms: number, known = size): NodeJS.Timeout =>
      setTimeout(() => setImmediate(() => size === known && finish(false)), ms);
    let timer = giveUpIn(firstMs);
    function finish(ended: boolean): void {
      clearTimeout(timer);
      stdin.destroy();
      resolve({ bytes: Buffer.concat(pieces), ended });
    }
    stdin.on('error', reject).on('end', () => finish(true));
    stdin.on('data', (piece: Buffer) => {
      pieces.push(piece);
      size += piece.length;
      clearTimeout(timer);
      if (size > MOST_BYTES) finish(false);
      else timer = giveUpIn(laterMs);
    });
  });
}
