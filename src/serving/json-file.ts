import { readFileSync } from 'node:fs';
import type { z } from 'zod';

/** Undefined where the file is missing, broken or of another shape. */
export function readJsonFile<Value>(file: string, schema: z.ZodType<Value>): Value | undefined {
  try {
    // The decoder drops a byte order mark, which JSON.parse would refuse.
    return schema.parse(JSON.parse(new TextDecoder().decode(readFileSync(file))));
  } catch {
    return undefined;
  }
}
