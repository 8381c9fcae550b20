/** The packages below the top of a folder: a workspace's members, and projects such as `frontend` and `backend`. */
import { posix } from 'node:path';
import { fieldsOf } from '../../protocol/tools.ts';
import { allFiles } from '../../workspace/listing.ts';
import { readYaml } from './pipelines.ts';
import { manifestOf, openProject, type Project } from './project.ts';

const MANIFEST =
  /\/(package\.json|pyproject\.toml|setup\.py|requirements\.txt|go\.mod|Cargo\.toml|composer\.json|pom\.xml|(build|settings)\.gradle(\.kts)?|[^/]+\.(slnx?|[cf]sproj))$/;
/** A manifest in one of these belongs to a sample or to somebody else, unless the workspace lists it. */
const NOT_OWN =
  /(^|\/)(\.[^/]+|examples?|samples?|demos?|docs?|templates?|_*fixtures?_*|testdata|vendor|third[_-]party|dist|build|target)(\/|$)|(^|\/)_*tests?_*(\/(?![^/]*Tests?$)|$)/;
const DEEPEST = 3;

/** Outer ones first. `problems` name a list of members that could not be read. */
export async function packagesIn(top: Project): Promise<{ packages: Project[]; problems: string[] }> {
  const manifests = (await allFiles(top.root, {})).filter((path) => MANIFEST.test(path));
  const pnpm = await readYaml(top, 'pnpm-workspace.yaml');
  const isMember = await membersOf(top, pnpm.fields.packages);
  const own = manifests.filter((path) => {
    const dir = posix.dirname(path);
    if (isMember && path.endsWith('/package.json')) return isMember(dir);
    return dir.split('/').length <= DEEPEST && !NOT_OWN.test(dir);
  });
  const packages = [...new Set(own.map(posix.dirname))].sort().map((dir) => openProject(top.root, dir, top));
  return { packages, problems: pnpm.problem ? [pnpm.problem] : [] };
}

/** Undefined where the folder is no JavaScript workspace. */
async function membersOf(top: Project, ofPnpm: unknown): Promise<((dir: string) => boolean) | undefined> {
  const { workspaces } = manifestOf(top, 'package.json');
  const listed = [workspaces, fieldsOf(workspaces).packages, ofPnpm];
  const globs = listed
    .flat()
    .filter((glob) => typeof glob === 'string')
    .map((glob) => glob.replace(/^(!?)\.\/|\/$/g, '$1'))
    .filter((glob) => glob.length > 1 || glob === '*');
  if (globs.length === 0) return undefined;
  const { default: picomatch } = await import('picomatch');
  const ignore = globs.filter((glob) => glob.startsWith('!')).map((glob) => glob.slice(1));
  return picomatch(
    globs.filter((glob) => !glob.startsWith('!')),
    { ignore },
  );
}

/** The folders whose changes can break a JavaScript package: its own, and those of the members that it builds on. */
export function foldersUnder(member: Project, all: Project[]): string[] {
  const reached = new Set([member]);
  for (const project of reached) {
    const { dependencies, devDependencies, peerDependencies } = manifestOf(project, 'package.json');
    const needs = [dependencies, devDependencies, peerDependencies].flatMap((list) => Object.keys(fieldsOf(list)));
    for (const other of all) if (needs.includes(String(manifestOf(other, 'package.json').name))) reached.add(other);
  }
  return [...reached].map(({ dir }) => dir);
}
