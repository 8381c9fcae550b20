import { isAbsolute } from 'node:path';
import type { Sensor, SensorRole } from '../../../protocol/checks.ts';
import { fieldsOf, orElse, type Project } from './project.ts';

/** A pipeline also installs, uploads and deploys. Only lines that plainly check something are taken from it. */
const RUNNER =
  /^(npm|npx|pnpm|yarn|bun|node|deno|make|just|cargo|go|python3?|uv|poetry|composer|php|(ba)?sh|tox|nox|pytest|ruff|mypy|tsc|eslint|biome|vitest|jest|golangci-lint|phpunit|phpstan|(\.\/|vendor\/bin\/|scripts\/)\S+)( |$)/;
const NOT_A_CHECK =
  /\b(install|add|sync|publish|deploy|release|upload|push|docker|curl|wget|sudo|watch)\b|^npm (ci|i)\b|--(fix|write)\b|[$`<>]/;
const ROLES: [SensorRole, RegExp][] = [
  ['e2e', /e2e|playwright|cypress|integration/],
  ['tests', /test|jest|phpunit|\b[tn]ox\b/],
  ['types', /\btsc\b|type-?check|types|mypy|pyright|phpstan|psalm|\bvet\b/],
  ['lint', /lint|check|clippy|biome|verify/],
  ['build', /build/],
];

/** What CI and the pre-push hook run, as checks for the end of a task. */
export async function detectPipelines(project: Project): Promise<Sensor[]> {
  const lefthook = fieldsOf(fieldsOf((await readYaml(project, 'lefthook.yml'))['pre-push']).commands);
  const scripts: Script[] = [
    ...(await workflowScripts(project)),
    ...Object.values(await readYaml(project, '.gitlab-ci.yml')).map((job) => ({ text: fieldsOf(job).script })),
    ...Object.values(lefthook).map((command) => ({ text: fieldsOf(command).run })),
    { text: project.text('.husky/pre-push') || project.text(`${hooksFolder(project)}/pre-push`) },
  ];
  return scripts.flatMap(checksIn);
}

/** The names of the git hooks that a commit runs. */
export function commitHooks(project: Project): string[] {
  const folder = hooksFolder(project).replace(/^\.husky\/_$/, '.husky');
  return ['pre-commit', 'prepare-commit-msg', 'commit-msg'].filter((hook) => project.exists(`${folder}/${hook}`));
}

function hooksFolder(project: Project): string {
  const chosen = /^\s*hooksPath\s*=\s*"?([^"\n]+)/im.exec(project.text('.git/config'))?.[1]?.trim();
  return chosen && !isAbsolute(chosen) ? chosen : '.git/hooks';
}

type Script = { text: unknown; folder?: unknown };

async function workflowScripts(project: Project): Promise<Script[]> {
  const names = project.list('.github/workflows').filter((name) => /\.ya?ml$/.test(name));
  const workflows = await Promise.all(names.map((name) => readYaml(project, `.github/workflows/${name}`)));
  const folderOf = (scope: unknown): unknown => fieldsOf(fieldsOf(fieldsOf(scope).defaults).run)['working-directory'];
  return workflows
    .filter(({ on }) => /"(push|pull_request)"/.test(JSON.stringify(on ?? '')))
    .flatMap((workflow) =>
      Object.values(fieldsOf(workflow.jobs)).flatMap((job) =>
        Object.values(fieldsOf(fieldsOf(job).steps))
          .map(fieldsOf)
          .map((step) => ({
            text: step.run,
            folder: step['working-directory'] ?? folderOf(job) ?? folderOf(workflow),
          })),
      ),
    );
}

async function readYaml(project: Project, path: string): Promise<Record<string, unknown>> {
  const text = project.text(path);
  if (!text) return {};
  const { parse } = await import('yaml');
  return fieldsOf(orElse(undefined, () => parse(text, { logLevel: 'error' })));
}

function checksIn({ text, folder }: Script): Sensor[] {
  const lines = [text]
    .flat()
    .filter((line) => typeof line === 'string')
    .join('\n')
    .replace(/\s*\\\n\s*/g, ' ');
  const sensors: Sensor[] = [];
  let place = typeof folder === 'string' ? folder : '.';
  for (const part of lines.split(/\n|&&/)) {
    const line = part
      .replace(/\|\| exit.*|\s#.*/, '')
      .trim()
      .replace(/^exec /, '');
    place = /^cd (.+)/.exec(line)?.[1] ?? place;
    const role = ROLES.find(([, words]) => words.test(line))?.[0];
    if (!role || line.length > 500 || !RUNNER.test(line) || NOT_A_CHECK.test(line) || !/^[\w./-]+$/.test(place))
      continue;
    const command = place === '.' ? line : `cd ${place} && ${line}`;
    sensors.push({ name: command.slice(0, 80).trim(), level: 'task', role, command });
  }
  return sensors;
}
