import { foldersToTop } from '../../system/files.ts';
import { type Detected, invocationsIn, openProject, type Project, COMPILING_SECONDS as seconds } from './project.ts';

const files = ['*.go'];

export function detectGo(project: Project): Detected {
  // The tools find the module themselves, from any folder in it.
  const isInModule =
    project.dir === '.' &&
    project.has(/\.go$/) &&
    foldersToTop(project.root).some((folder) => openProject(folder).exists('go.mod'));
  if (!project.has(/^go\.mod$/) && !isInModule) return { sensors: [] };
  const formatter = /\b(gofumpt|goimports) -/.exec(invocationsIn(project))?.[1] ?? 'gofmt';
  return {
    sensors: [
      { name: formatter, level: 'edit', role: 'format', files, command: `${formatter} -w {file}` },
      { name: 'go vet', level: 'step', role: 'types', files, command: 'go vet ./...', seconds },
      { name: 'go test -short', level: 'step', role: 'tests', files, command: 'go test -short ./...', seconds },
      project.has(/^\.golangci\./) && {
        name: 'golangci-lint',
        level: 'task',
        role: 'lint',
        command: 'golangci-lint run',
      },
      { name: 'go test', level: 'task', role: 'tests', command: 'go test ./...' },
      { name: 'go mod tidy', level: 'health', command: 'go mod tidy -diff' },
    ],
  };
}
