import { SENSORS_PATH, SensorsFile } from '../protocol/checks.ts';
import { Problem } from '../protocol/problem.ts';
import { requireJson } from '../workspace/json-fault.ts';
import { readProjectFile } from '../workspace/project-file.ts';

/** The project's sensors, or undefined where it has no such file. A mistake is named by its line or its field. */
export function readSensorsFile(root: string): SensorsFile | undefined {
  const found = readProjectFile(root, SENSORS_PATH);
  if (!found) return undefined;
  if ('refused' in found) throw new Problem(`${SENSORS_PATH} cannot be used: ${found.refused}. Replace or delete it.`);
  const { text } = found;
  requireJson(SENSORS_PATH, text);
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

function fieldName(path: PropertyKey[]): string {
  const name = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`)).join('');
  return name.replace(/^\./, '') || 'top level';
}
