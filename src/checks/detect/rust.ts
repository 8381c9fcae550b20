import { type Detected, type Project, COMPILING_SECONDS as seconds } from './project.ts';

const files = ['*.rs', 'Cargo.toml'];

export function detectRust(project: Project): Detected {
  if (!project.has(/^Cargo\.toml$/)) return { sensors: [] };
  const manifest = project.text('Cargo.toml');
  const edition = /\bedition["']?\s*=\s*["'](\d{4})/.exec(manifest)?.[1] ?? '2021';
  const checker = project.has(/^\.?clippy\.toml$/) || /lints\.clippy/.test(manifest) ? 'clippy' : 'check';
  return {
    sensors: [
      {
        name: 'rustfmt',
        level: 'edit',
        role: 'format',
        files: ['*.rs'],
        // It would also rewrite every module that the file declares, and fail on one that is yet to be written.
        command: `rustfmt --edition ${edition} --config skip_children=true {file}`,
      },
      {
        name: `cargo ${checker}`,
        level: 'step',
        role: 'types',
        files,
        command: `cargo ${checker} --quiet --workspace --all-targets --message-format short`,
        seconds,
      },
      {
        name: 'cargo test',
        level: 'step',
        role: 'tests',
        files,
        command: 'cargo test --quiet --workspace --no-fail-fast',
        seconds,
      },
      project.has(/^deny\.toml$/) && { name: 'cargo deny', level: 'health', command: 'cargo deny check bans' },
      project.exists('.cargo/mutants.toml') && { name: 'cargo mutants', level: 'health', command: 'cargo mutants' },
    ],
  };
}
