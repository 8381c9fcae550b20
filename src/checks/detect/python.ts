import { analyserOffer, type Detected, invocationsIn, type Project, watching } from './project.ts';

const MANIFESTS = /^(pyproject\.toml|setup\.(cfg|py)|tox\.ini|Pipfile|requirements.*\.txt|\.pre-commit-config\.yaml)$/;
/** "black" in a comment, a description or isort's profile declares nothing. */
const PROSE = /(^|[ \t])#.*|^[ \t]*(description|keywords|profile)\s*=.*/gm;
const PIPS = ['.venv', 'venv'].flatMap((folder) => [`${folder}/bin/pip`, `${folder}/Scripts/pip.exe`]);
const sensor = watching(['*.{py,pyi}']);

export function detectPython(project: Project): Detected {
  const manifests = project.list('.').filter((name) => MANIFESTS.test(name));
  const declared = manifests.map(project.text).join('\n').replace(PROSE, '');
  const uses = (tool: string): boolean =>
    RegExp(`\\b${tool}\\b`).test(declared) ||
    project.has(RegExp(`^\\.?${tool}(config)?\\.(toml|ini|json)$|^\\.${tool}$`));
  const isPython = project.has(/\.py$|^(pyproject\.toml|Pipfile|requirements.*\.txt)$/);
  const python = project.has(/^\.?venv$/) || process.platform === 'win32' ? 'python' : 'python3';
  const pytest = uses('pytest') || project.exists('conftest.py') || project.exists('tests/conftest.py');
  const analyser = ['mypy', 'pyright'].find(uses);
  // Where its settings name the files to check, others are not meant to pass it.
  const scoped =
    analyser === 'mypy' &&
    /^\[(tool\.)?mypy\]\n(?:[^[\n].*\n|\n)*?(files|packages) *=/m.test(`${declared}\n${project.text('mypy.ini')}`);
  const invoked = invocationsIn(project);
  const ruffSettings = ['ruff.toml', '.ruff.toml'].map(project.text).join('\n');
  // Ruff is often only the linter, and its formatter would then restyle every file that a task touches.
  const formatsWithRuff = /^\[(tool\.ruff\.)?format\]/m.test(`${declared}\n${ruffSettings}`);
  const runsRuff = /\bruff(-|["', ]+)format\b/.test(invoked);
  const formatter = runsRuff ? 'ruff' : uses('black') ? 'black' : formatsWithRuff && 'ruff';
  return {
    sensors: [
      formatter === 'black' && sensor('black', 'edit', 'format', 'black --quiet {file}'),
      formatter === 'ruff' && sensor('ruff format', 'edit', 'format', 'ruff format --no-cache --force-exclude {file}'),
      uses('ruff') &&
        sensor(
          'ruff check',
          'edit',
          'lint',
          'ruff check --no-cache --no-fix --force-exclude --output-format concise {files}',
        ),
      uses('flake8') && !uses('ruff') && sensor('flake8', 'edit', 'lint', 'flake8 {files}'),
      analyser !== undefined && sensor(analyser, 'step', 'types', scoped ? analyser : `${analyser} {files}`),
      pytest && sensor('pytest', 'step', 'tests', `${python} -m pytest -q --tb=short -p no:cacheprovider`),
      uses('vulture') && { name: 'vulture', level: 'health', command: 'vulture . --exclude .venv,venv' },
      isPython && PIPS.some(project.exists) && { name: 'pip check', level: 'health', command: 'pip check' },
      uses('pytest-cov') && {
        name: 'pytest coverage',
        level: 'health',
        command: `${python} -m pytest -q --cov`,
        measure: 'TOTAL.*?([\\d.]+)%',
      },
      uses('mutmut') && { name: 'mutmut', level: 'health', command: 'mutmut run' },
    ],
    offer:
      isPython &&
      !analyser &&
      analyserOffer('Python', 'mypy', 'Declare it as a development dependency, and turn on check_untyped_defs.'),
  };
}
