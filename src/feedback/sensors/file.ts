import { statSync } from 'node:fs';
import { join } from 'node:path';
import { SENSORS_PATH, SensorsFile } from '../../protocol/checks.ts';
import { codeOf, Problem } from '../../protocol/problem.ts';
import { readText } from '../../workspace/text.ts';
import { jsonFault } from './syntax.ts';

const FILE_LIMIT = 1_000_000;

/** The project's sensors, or undefined where it has no such file. A mistake is named by its line or its field. */
export function readSensorsFile(root: string): SensorsFile | undefined {
  const file = join(root, SENSORS_PATH);
  const size = sizeOf(file);
  if (size === undefined) return undefined;
  if (size > FILE_LIMIT) throw new Problem(`${SENSORS_PATH} is over 1 MB. Shorten it, or delete it to start again.`);
  const text = readText(file);
  if (text === undefined) throw new Problem(`${SENSORS_PATH} is not a text file. Delete it to start again.`);
  const fault = jsonFault(text);
  if (fault) throw new Problem(`${SENSORS_PATH}, line ${fault.line}: ${fault.what}. Correct the JSON there.`);
  const parsed = SensorsFile.safeParse(JSON.parse(text));
  if (parsed.success) return parsed.data;
  const mistakes = parsed.error.issues.slice(0, 5).map(({ path, message }) => `${fieldName(path)}: ${message}`);
  throw new Problem(`${SENSORS_PATH}, ${mistakes.join('; ')}.`);
}

export function spellSensorsFile(file: SensorsFile): string {
  const json = JSON.stringify(file, null, 2);
  // Formatters keep a short list on one line, and the project's own will be run on this file too.
  return `${json.replace(/"files": \[\n([\s\S]*?)\n *\]/g, (_, globs: string) => `"files": [${globs.trim().replace(/\n */g, ' ')}]`)}\n`;
}

function sizeOf(file: string): number | undefined {
  try {
    return statSync(file, { throwIfNoEntry: false })?.size;
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw new Problem(`${SENSORS_PATH} cannot be read (${codeOf(error)}). Check its permissions.`);
  }
}

function fieldName(path: PropertyKey[]): string {
  const name = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  return name.replace(/^\./, '') || 'top level';
}
