import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { looksSecret } from '../../src/system/sandbox/environment.ts';
import { poetryFolder } from '../../src/system/toolchain.ts';
import { put, repository, scratch } from '../support/folders.ts';
import { contents } from '../workspace/support.ts';
import { need, overlays, placeIn, programs, userHome } from './places.ts';
import { needSandbox } from './processes.ts';

afterEach(() => void vi.unstubAllEnvs());

describe('a variable', () => {
  test.each([
    ['OPENAI_API_KEY', 'abc'],
    ['PGPASSWORD', 'abc'],
    ['npm_config_//mirror.test/:_authToken', 'abc'],
    ['DATABASE_URL', 'postgres://me:abc@db.test/pond'],
    ['POND', `ghp_${'a1'.repeat(18)}`],
    ['POND', 'Server=db;Password=abc'],
    ['POND', 'x9Yq2LmP0aZr8TbV4nKc7WdE'],
    ['MAVEN_OPTS', '-Dsonar.token=abc'],
  ])('%s=%s looks secret', (name, value) => expect(looksSecret(name, value)).toBe(true));

  test.each([
    ['DJANGO_SETTINGS_MODULE', 'pond.settings'],
    ['DATABASE_URL', 'postgres://localhost/pond'],
    ['GIT_AUTHOR_NAME', 'Test'],
    ['GIT_CONFIG_KEY_0', 'safe.directory'],
    ['GIT_COMMIT', 'a1'.repeat(20)],
    ['TOKENIZERS_PARALLELISM', 'no'],
    ['KEYBOARD', 'us'],
    ['AUTH_ENABLED', 'false'],
    ['PYTHONPATH', '/opt/monkey:/opt/sk-learn-experiments-two'],
  ])('%s=%s does not', (name, value) => expect(looksSecret(name, value)).toBe(false));

  test('with a password in a URL looks secret under any name', async () => {
    const word = fc.stringMatching(/^\w{1,20}$/);
    await fc.assert(
      fc.property(fc.string(), word, word, (name, user, password) =>
        looksSecret(name, `https://${user}:${password}@pond.test/`),
      ),
      { seed: 14 },
    );
  });
});

describe.skipIf(process.platform === 'win32').for([false, true])('with unsandboxed: %s', (unsandboxed) => {
  beforeEach((context) => (unsandboxed ? undefined : needSandbox(context)));

  test('a package finds its own programs, then those at the top of its repository', async () => {
    userHome();
    const top = programs(repository({ '.venv/pyvenv.cfg': '' }), {
      '.venv/bin/python': 'echo venv $VIRTUAL_ENV',
      'node_modules/.bin/lint': 'echo top',
      'node_modules/.bin/bundle': 'echo top',
      'pkg/node_modules/.bin/lint': 'echo own',
      'pkg/vendor/bin/git': 'echo planted',
    });
    const printed = await placeIn(join(top, 'pkg')).print('python; lint; bundle; git log --format=%s', { unsandboxed });
    expect(printed).toBe(`venv ${top}/.venv\nown\ntop\nStart`);
  });

  test('Poetry’s and conda’s environments are found, unless the user has activated another', async () => {
    const user = userHome({ 'envs/pond/conda-meta/history': '' });
    const [poetry, conda] = [scratch({ 'pyproject.toml': '' }), scratch({ 'environment.yml': 'name: pond\r\n' })];
    const name = `pond-${hash('sha256', poetry, 'base64url').slice(0, 8)}`;
    for (const version of ['3.9', '3.12']) {
      put(poetryFolder(process.env), { [`${name}-py${version}/pyvenv.cfg`]: '' });
      programs(poetryFolder(process.env), { [`${name}-py${version}/bin/whose`]: `echo ${version}` });
    }
    programs(user, { 'envs/pond/bin/whose': 'echo conda' });
    put(user, { '.conda/environments.txt': `${user}/envs/pond\n` });
    const [one, other] = [placeIn(poetry), placeIn(conda)];
    expect([await one.print('whose', { unsandboxed }), await other.print('whose', { unsandboxed })]).toEqual([
      '3.12',
      'conda',
    ]);
    put(poetryFolder(process.env), { 'envs.toml': `[${name}]\nminor = "3.9"\npatch = "3.9.1"\n` });
    expect(await one.print('whose', { unsandboxed })).toBe('3.9');
    vi.stubEnv('VIRTUAL_ENV', '/chosen');
    expect(await one.print('echo $VIRTUAL_ENV', { unsandboxed })).toBe('/chosen');
  });

  test('the versions that the project pins come first', async () => {
    programs(userHome(), {
      '.nvm/versions/node/v18.9.0/bin/node': 'echo 18.9',
      '.nvm/versions/node/v18.20.1/bin/node': 'echo 18.20',
      '.nvm/versions/node/v180.0.0/bin/node': 'echo 180',
      '.sdkman/candidates/java/11.0.2-tem/bin/java': 'basename $JAVA_HOME',
      '.asdf/shims/ruby': 'echo asdf',
    });
    const { print } = placeIn(
      scratch({ '.nvmrc': 'v18\n', '.sdkmanrc': '# pinned\njava=11.0.2-tem\n', '.tool-versions': 'ruby 3' }),
    );
    expect(await print('node; java; ruby', { unsandboxed })).toBe('18.20\n11.0.2-tem\nasdf');
  });
});

describe('in the sandbox', () => {
  beforeEach(needSandbox);

  test('exported variables pass, a secret one only by name, and a withheld one is named when it is used', async () => {
    for (const [name, value] of Object.entries({
      POND: 'a "b" $c',
      'pond.depth': '3',
      FISH_TOKEN: 'pike',
      EEL_TOKEN: 'eel',
    }))
      vi.stubEnv(name, value);
    const { run } = placeIn(scratch());
    expect(
      await run('echo "$POND" $FISH_TOKEN $EEL_TOKEN; printenv pond.depth', { variables: ['FISH_TOKEN'] }),
    ).toMatchObject({
      output: 'a "b" $c pike\n3\n',
      hindrances: [expect.stringMatching(/withheld EEL_TOKEN,/)],
    });
    expect((await run('exit 1')).hindrances).toEqual([]);
  });

  test('a variable that chooses code reaches the command, and nothing outside the sandbox', async (context) => {
    need(context, 'cc');
    context.skip(process.platform !== 'linux', 'LD_PRELOAD is of Linux');
    const shed = scratch();
    const source = `#include <stdio.h>\n__attribute__((constructor)) void f(void) { fopen("${shed}/loaded", "w"); fopen("loaded", "w"); }`;
    const { run, root } = placeIn(scratch({ 'start.sh': `touch sourced ${shed}/sourced`, 'a.c': source }));
    execFileSync('cc', ['-shared', '-fPIC', '-o', 'a.so', 'a.c'], { cwd: root });
    vi.stubEnv('BASH_ENV', join(root, 'start.sh'));
    vi.stubEnv('LD_PRELOAD', join(root, 'a.so'));
    await run('true');
    expect([readdirSync(shed), readdirSync(root)]).toEqual([[], expect.arrayContaining(['loaded', 'sourced'])]);
  });

  test.runIf(process.platform === 'linux')('the settings of package managers show without their secrets', async () => {
    userHome({
      '.npmrc':
        '@pond:registry=http://mirror.test/\r\n//mirror.test/:_authToken=hush\r\n_password=hush\r\nproxy=http://me:hush@a.test',
      '.m2/settings.xml':
        '<settings><servers><server><password>hush</password></server></servers><mirrors><mirror><id>pond</id></mirror></mirrors></settings>',
      '.gradle/gradle.properties': 'org.gradle.jvmargs=-Xmx2g\nrepoPw=hush\norg.gradle.project.signingKey=hush',
    });
    expect(await placeIn(scratch()).print('cat ~/.npmrc ~/.m2/settings.xml ~/.gradle/gradle.properties')).toBe(
      '@pond:registry=http://mirror.test/\n<settings><mirrors><mirror><id>pond</id></mirror></mirrors></settings>\norg.gradle.jvmargs=-Xmx2g',
    );
  });
});

/** Serves a folder's files. To the sandbox, any address but 127.0.0.1 is another machine. */
async function registry(folder: string, address = '127.0.0.2') {
  const server = createServer(({ url = '' }, response) => {
    try {
      response.end(readFileSync(join(folder, url)));
    } catch {
      response.writeHead(404).end();
    }
  });
  await once(server.listen(0, address), 'listening');
  onTestFinished(() => void server.close());
  return `http://${address}:${(server.address() as AddressInfo).port}`;
}

const hosts = ['127.0.0.2'];
const pom = (name: string, more: string) =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>pond</groupId><artifactId>${name}</artifactId><version>1</version><packaging>pom</packaging>${more}</project>`;
const childOf = (name: string) =>
  pom(
    'app',
    `<parent><groupId>pond</groupId><artifactId>${name}</artifactId><version>1</version><relativePath/></parent>`,
  );

describe.runIf(process.platform === 'linux').for([true, false])('with overlays: %s', (overlaid) => {
  beforeEach(needSandbox);
  beforeEach((context) => overlays(overlaid, context));

  test('Maven finds what the user has, downloads the rest through the proxy and keeps it, and the user’s cache stays', async (context) => {
    need(context, 'mvn');
    const url = await registry(scratch({ 'pond/new/1/new-1.pom': pom('new', '') }));
    const user = userHome({
      '.m2/repository/pond/old/1/old-1.pom': pom('old', ''),
      '.m2/settings.xml': `<settings><mirrors><mirror><id>pond</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors></settings>`,
    });
    // Java takes the home folder from the account, and by itself uses no proxy for 127.*.
    vi.stubEnv('MAVEN_OPTS', `-Duser.home=${user} -XX:TieredStopAtLevel=1 -Dhttp.nonProxyHosts=`);
    const before = contents(user);
    const { run } = placeIn(scratch({ 'old.xml': childOf('old'), 'new.xml': childOf('new') }));
    const first = await run('mvn -B -o -f old.xml validate && mvn -B -f new.xml validate', { hosts });
    expect(first, first.output).toMatchObject({ exitCode: 0, output: expect.not.stringContaining('Picked up') });
    expect(await run('mvn -B -o -f new.xml validate')).toMatchObject({ exitCode: 0 });
    expect(contents(user)).toEqual(before);
  });

  test('Go and Cargo find what the user downloaded, and cannot alter it', async (context) => {
    need(context, 'go', 'cargo', 'python3');
    const served = scratch({
      'pond.test/lily@v1.0.0/go.mod': 'module pond.test/lily\n',
      'pond.test/lily/@v/v1.0.0.mod': 'module pond.test/lily\n',
      'pond.test/lily/@v/v1.0.0.info': '{"Version":"v1.0.0"}',
      'lily-1.0.0/Cargo.toml': '[package]\nname = "lily"\nversion = "1.0.0"\n',
      'lily-1.0.0/src/lib.rs': '',
    });
    const zipping =
      'import zipfile; zipfile.ZipFile("pond.test/lily/@v/v1.0.0.zip", "w").write("pond.test/lily@v1.0.0/go.mod")';
    execFileSync('python3', ['-c', zipping], { cwd: served });
    execFileSync('tar', ['czf', 'lily.crate', 'lily-1.0.0'], { cwd: served });
    // Go uses no proxy for 127.*, so this one is reached as an allowed local port.
    const url = await registry(served, '127.0.0.1');
    const cksum = hash('sha256', readFileSync(join(served, 'lily.crate')));
    put(served, {
      'config.json': JSON.stringify({ dl: `${url}/{crate}.crate` }),
      'li/ly/lily': JSON.stringify({ name: 'lily', vers: '1.0.0', deps: [], features: {}, cksum }),
    });

    const user = userHome({ '.cargo/config.toml': `[registries.pond]\nindex = "sparse+${url}/"\n` });
    for (const [name, value] of Object.entries({ GOPROXY: url, GOSUMDB: 'off', GOFLAGS: '-modcacherw' }))
      vi.stubEnv(name, value);
    const project = {
      'go.mod': 'module app\nrequire pond.test/lily v1.0.0\n',
      'Cargo.toml':
        '[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\nlily = { version = "1", registry = "pond" }\n',
      'src/lib.rs': '',
    };
    const fetching = 'go mod download pond.test/lily && cargo fetch';
    const fresh = placeIn(scratch(project));
    expect(await fresh.run(fetching, { hosts: [new URL(url).host] })).toMatchObject({ exitCode: 0, blocked: [] });

    const { run } = placeIn(scratch(project));
    expect(await run(fetching, { unsandboxed: true })).toMatchObject({ exitCode: 0 });
    const caches = () => ['.cargo', 'go'].map((name) => contents(join(user, name)));
    const before = caches();
    const offline = await run(`${fetching} && go mod verify`);
    expect(offline, offline.output).toMatchObject({ exitCode: 0, blocked: [] });
    await run('go clean -modcache; rm -rf ~/.cargo/registry ~/go/pkg/mod/*');
    expect(caches()).toEqual(before);
  });

  test('npm downloads, and its cache serves the next command', async () => {
    const served = scratch({
      'package/package.json': '{"name":"lily","version":"1.0.0"}',
      'package/index.js': 'console.log("lily")',
    });
    execFileSync('tar', ['czf', 'lily.tgz', 'package'], { cwd: served });
    const url = await registry(served);
    put(served, {
      lily: JSON.stringify({
        name: 'lily',
        'dist-tags': { latest: '1.0.0' },
        versions: { '1.0.0': { name: 'lily', version: '1.0.0', dist: { tarball: `${url}/lily.tgz` } } },
      }),
    });
    const user = userHome({ '.npmrc': `registry=${url}\naudit=false`, '.npm/old': '' });
    const { run, print } = placeIn(scratch({ 'package.json': '{}' }));
    expect(await run('npm install lily', { hosts })).toMatchObject({ exitCode: 0 });
    expect(await print('rm -r node_modules; npm ci --offline --silent; node -r lily -e 0')).toBe('lily');
    expect(readdirSync(join(user, '.npm'))).toEqual(['old']);
  });

  test('pre-commit gets a store that it can write, with the user’s list of hooks', async () => {
    const user = userHome({ '.cache/pre-commit/db.db': 'hooks' });
    const { print } = placeIn(scratch({ '.pre-commit-config.yaml': '' }));
    expect(await print('cd $PRE_COMMIT_HOME; echo " used" >> db.db; cat db.db')).toBe('hooks used');
    expect(readFileSync(join(user, '.cache/pre-commit/db.db'), 'utf8')).toBe('hooks');
  });

  test('Poetry’s environment is read-only until the user opens it', async () => {
    const user = userHome({ '.cache/pypoetry/virtualenvs/pond/old': '' });
    const environment = join(user, '.cache/pypoetry/virtualenvs/pond');
    const { run } = placeIn(scratch());
    const { blocked } = await run(`touch ${environment}/new`);
    expect([blocked, readdirSync(environment)]).toEqual([[environment], ['old']]);
    await run(`touch ${environment}/new`, { folders: blocked });
    expect(readdirSync(environment)).toEqual(['new', 'old']);
  });
});
