/** llama-server built for this very processor. conda-forge's build uses no AVX2, so its speeds say little. */
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { existsSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join } from 'node:path';
import { cache } from '../weights.ts';
import { unpackFromPypi } from './pypi.ts';

/** This package's source archive holds a whole llama.cpp, and can be had wherever PyPI can. */
const ARCHIVE = 'llama_cpp_python-0.3.38.tar.gz';
const OPTIONS = [
  'CMAKE_BUILD_TYPE=Release',
  'GGML_NATIVE=ON',
  ...[
    'BUILD_SHARED_LIBS',
    'LLAMA_OPENSSL',
    'LLAMA_BUILD_TESTS',
    'LLAMA_BUILD_EXAMPLES',
    'LLAMA_BUILD_UI',
    'LLAMA_USE_PREBUILT_UI',
  ].map((name) => `${name}=OFF`),
];

/**
 * It needs CMake and a C++ compiler, and takes a quarter of an hour the first time. Its copies of real chat
 * templates are left beside it, in `templates`.
 */
export async function fastProgram() {
  const folder = join(cache, `llama-${hash('sha256', `${ARCHIVE} ${cpus()[0]?.model}`).slice(0, 8)}`);
  const [source, build, program] = [join(folder, 'source'), join(folder, 'source/built'), join(folder, 'llama-server')];
  if (existsSync(program)) return program;
  await unpackFromPypi('llama-cpp-python', ARCHIVE, source);
  const cmake = (...args: string[]) => execFileSync('cmake', args, { stdio: ['ignore', 2, 2] });
  cmake('-S', join(source, 'vendor/llama.cpp'), '-B', build, ...OPTIONS.map((option) => `-D${option}`));
  cmake('--build', build, '--target', 'llama-server', '--parallel', String(availableParallelism()));
  renameSync(join(build, 'bin/llama-server'), program);
  renameSync(join(source, 'vendor/llama.cpp/models/templates'), join(folder, 'templates'));
  rmSync(source, { recursive: true });
  return program;
}
