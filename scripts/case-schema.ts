/** Writes the JSON Schema of eval cases. Run it after a change to `src/evals/case.ts`. */
import { writeFileSync } from 'node:fs';
import { resourcePath } from '../src/engine/installation.ts';
import { caseJsonSchema } from '../src/evals/case.ts';

writeFileSync(resourcePath('evals', 'case.schema.json'), `${JSON.stringify(caseJsonSchema(), null, 2)}\n`);
