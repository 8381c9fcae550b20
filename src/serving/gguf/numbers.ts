export const blockLength = 32;
export const blockBytes = 2 + blockLength;

export function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  const special = fraction ? Number.NaN : Infinity;
  const size = exponent === 31 ? special : exponent ? (1024 + fraction) * 2 ** (exponent - 25) : fraction * 2 ** -24;
  return bits & 0x8000 ? -size : size;
}

const single = new DataView(new ArrayBuffer(4));

/** The nearest half-precision number to one that is not negative, ties to even. Node 22 has no Float16Array. */
export function toHalf(value: number): number {
  single.setFloat32(0, value);
  const exponent = Math.max((single.getUint32(0) >>> 23) - 127, -14);
  const steps = value * 2 ** (10 - exponent);
  const rounded = steps % 2 === 0.5 ? Math.floor(steps) : Math.round(steps);
  // A carry out of the fraction lands in the exponent, where it belongs.
  return Math.min(((exponent + 14) << 10) + rounded, 0x7c00);
}

/** ggml's Q8_0: each block is a half-precision scale and 32 signed bytes. It rounds as `llama-quantize` does. */
export function toQ8(values: Float32Array): Uint8Array {
  const output = new Uint8Array((values.length / blockLength) * blockBytes);
  for (let start = 0, at = 0; start < values.length; start += blockLength) {
    let largest = 0;
    for (let index = start; index < start + blockLength; index++) {
      largest = Math.max(largest, Math.abs(values[index] as number));
    }
    const scale = Math.fround(largest / 127);
    const inverse = scale ? Math.fround(1 / scale) : 0;
    const half = toHalf(scale);
    output[at++] = half;
    output[at++] = half >> 8;
    for (let index = start; index < start + blockLength; index++) {
      // Half away from zero, with no branch on a sign that the processor cannot predict.
      const scaled = Math.fround((values[index] as number) * inverse);
      output[at++] = ((scaled * 2) | 0) - (scaled | 0);
    }
  }
  return output;
}
