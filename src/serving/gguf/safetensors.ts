import { open } from 'node:fs/promises';
import { z } from 'zod';
import { messageOf, Problem } from '../../protocol/problem.ts';
import { fromHalf } from './numbers.ts';

const Entry = z.object({
  dtype: z.enum(['BF16', 'F16', 'F32']),
  shape: z.array(z.number().int().positive()).min(1).max(2),
  data_offsets: z.tuple([z.number().int().nonnegative(), z.number()]),
});
const widths = { BF16: 2, F16: 2, F32: 4 };
const longestHeader = 100e6;

export type Tensor = {
  name: string;
  file: string;
  type: keyof typeof widths;
  /** Rows, then columns; a vector has only its length. */
  shape: number[];
  offset: number;
};

export function lengthOf(shape: number[]): number {
  return shape.reduce((product, size) => product * size, 1);
}

export async function listTensors(file: string): Promise<Tensor[]> {
  const input = await open(file);
  try {
    const { size } = await input.stat();
    const length = Number((await input.read(Buffer.alloc(8), 0, 8, 0)).buffer.readBigUInt64LE());
    if (length > Math.min(size, longestHeader)) throw new Error('Its header is longer than the file.');
    const { buffer } = await input.read(Buffer.alloc(length), 0, length, 8);
    const { __metadata__, ...entries } = JSON.parse(buffer.toString());
    return Object.entries(z.record(z.string(), Entry).parse(entries)).map(([name, entry]) => {
      const offset = 8 + length + entry.data_offsets[0];
      if (offset + lengthOf(entry.shape) * widths[entry.dtype] > size) throw new Error(`It ends inside ${name}.`);
      return { name, file, type: entry.dtype, shape: entry.shape, offset };
    });
  } catch (error) {
    throw new Problem(`${file} is not a whole safetensors file of 16- or 32-bit weights.`, messageOf(error));
  } finally {
    await input.close();
  }
}

/** The tensor's values, `batch` at a time, so that a model of any size takes little memory. */
export async function* readValues(tensor: Tensor, batch: number): AsyncGenerator<Float32Array> {
  const width = widths[tensor.type];
  const length = lengthOf(tensor.shape);
  const input = await open(tensor.file);
  try {
    for (let start = 0; start < length; start += batch) {
      const bytes = new Uint8Array(Math.min(batch, length - start) * width);
      await input.read(bytes, 0, bytes.length, tensor.offset + start * width);
      yield tensor.type === 'F32' ? new Float32Array(bytes.buffer) : widen(new Uint16Array(bytes.buffer), tensor.type);
    }
  } finally {
    await input.close();
  }
}

const halves = Float32Array.from({ length: 65_536 }, (_, bits) => fromHalf(bits));
// A bfloat16 is the upper half of a float32.
const brainFloats = new Float32Array(Uint32Array.from({ length: 65_536 }, (_, bits) => bits << 16).buffer);

function widen(narrow: Uint16Array, type: 'BF16' | 'F16'): Float32Array {
  const table = type === 'F16' ? halves : brainFloats;
  const values = new Float32Array(narrow.length);
  for (let index = 0; index < narrow.length; index++) values[index] = table[narrow[index] as number] as number;
  return values;
}
