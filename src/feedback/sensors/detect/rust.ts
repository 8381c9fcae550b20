import type { Detected, Project } from './project.ts';

const files = ['*.rs', 'Cargo.toml'];

export function detectRust(project: Project): Detected {
  if (!project.has(/^Cargo\.toml$/)) return { sensors: [] };
  const manifest = project.text('Cargo.toml');
  const edition = /^edition\s*=\s*"(\d{4})"/m.exec(manifest)?.[1] ?? '2021';
  const checker = project.has(/^\.?clippy\.toml$/) || /lints\.clippy/.test(manifest) ? 'clippy' : 'check';
  return {
    sensors: [
      {
        name: 'rustfmt',
        level: 'edit',
        role: 'format',
        files: ['*.rs'],
        command: `rustfmt --edition ${edition} {file}`,
      },
      {
        name: `cargo ${checker}`,
        level: 'step',
        role: 'types',
        files,
        command: `cargo ${checker} --quiet --all-targets --message-format short`,
      },
      { name: 'cargo test', level: 'step', role: 'tests', files, command: 'cargo test --quiet --no-fail-fast' },
      project.has(/^deny\.toml$/) && { name: 'cargo deny', level: 'health', command: 'cargo deny check bans' },
      project.exists('.cargo/mutants.toml') && { name: 'cargo mutants', level: 'health', command: 'cargo mutants' },
    ],
  };
}
