import { fieldsOf } from '../../protocol/tools.ts';
import { analyserOffer, type Detected, manifestOf, type Project, watching } from './project.ts';

const sensor = watching(['*.php']);

export function detectPhp(project: Project): Detected {
  if (!project.has(/^composer\.json$|\.php$/)) return { sensors: [] };
  const manifest = manifestOf(project, 'composer.json');
  const packages = Object.keys({ ...fieldsOf(manifest.require), ...fieldsOf(manifest['require-dev']) });
  const uses = (tool: string): boolean =>
    packages.some((name) => name.endsWith(`/${tool}`)) || project.has(RegExp(`^\\.?${tool}\\.`));
  const phpstan = uses('phpstan') || uses('larastan');
  const formatter = uses('pint')
    ? 'pint'
    : uses('php-cs-fixer') &&
      `php-cs-fixer fix --quiet --using-cache=no${project.has(/^\.php-cs-fixer/) ? ' --path-mode=intersection' : ''}`;
  const tests = ['pest', 'phpunit'].find(uses);
  return {
    sensors: [
      formatter !== false && sensor('php format', 'edit', 'format', `${formatter} {file}`),
      sensor('php -l', 'edit', 'lint', 'php -l {file}'),
      phpstan && sensor('phpstan', 'step', 'types', 'phpstan analyse --no-progress --error-format=raw {files}'),
      uses('psalm') && sensor('psalm', 'step', 'types', 'psalm --output-format=emacs {files}'),
      tests !== undefined && sensor(tests, 'step', 'tests', tests),
      project.has(/^composer\.lock$/) && {
        name: 'composer validate',
        level: 'health',
        command: 'composer validate --no-check-publish',
      },
      uses('infection') && {
        name: 'infection',
        level: 'health',
        command: 'infection --no-progress',
        measure: 'MSI\\)?: (\\d+)',
      },
    ],
    offer:
      !phpstan &&
      !uses('psalm') &&
      analyserOffer('PHP', 'PHPStan', 'Add phpstan/phpstan as a development dependency, and a phpstan.neon.'),
  };
}
