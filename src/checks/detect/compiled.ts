/** Maven, Gradle and .NET, whose one command compiles and tests a whole tree of projects. */
import type { Sensor } from '../../protocol/checks.ts';
import { type Detected, type Project, COMPILING_SECONDS as seconds } from './project.ts';

const tests = (name: string, files: string[], command: string): Sensor => ({
  name,
  level: 'step',
  role: 'tests',
  files,
  command,
  seconds,
});

/** A project that has both builds gets only Maven's: the other would run the same tests. */
export function detectJvm(project: Project): Detected {
  const files = ['*.{java,kt,kts,groovy,scala,gradle}', 'pom.xml'];
  const launcher = (wrapper: string, program: string): string =>
    project.exists(wrapper) ? `${process.platform === 'win32' ? '.\\' : './'}${wrapper}` : program;
  if (project.exists('pom.xml'))
    return { sensors: [tests('maven test', files, `${launcher('mvnw', 'mvn')} -B -ntp -fae test`)] };
  if (!project.has(/^(build|settings)\.gradle(\.kts)?$/)) return { sensors: [] };
  return { sensors: [tests('gradle test', files, `${launcher('gradlew', 'gradle')} test --continue --console=plain`)] };
}

export function detectDotnet(project: Project): Detected {
  const named = (form: RegExp): string[] => project.list('.').filter((name) => form.test(name));
  const [solution] = named(/^[\w .-]+\.slnx?$/);
  const target = solution ?? named(/^[\w .-]+\.[cf]sproj$/)[0];
  if (!target) return { sensors: [] };
  const files = ['*.{cs,fs,csproj,fsproj,props,targets}'];
  const command = (verb: string): string => `dotnet ${verb} "${target}" --nologo`;
  const hasTests = solution
    ? /test/i.test(project.text(solution))
    : /Test\.Sdk|MSTest|xunit/.test(project.text(target));
  // `dotnet test` builds only what the tests depend on.
  const build: Sensor = {
    name: 'dotnet build',
    level: 'step',
    role: 'types',
    files,
    command: command('build'),
    seconds,
  };
  return {
    sensors: [(solution !== undefined || !hasTests) && build, hasTests && tests('dotnet test', files, command('test'))],
  };
}
