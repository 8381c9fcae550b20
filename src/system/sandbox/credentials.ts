/** The user's files that a sandboxed command cannot read. */
import { homedir } from 'node:os';
import { join } from 'node:path';
import { realPathsOf, textIn } from '../files.ts';
import { looksSecret } from './environment.ts';

/** Under the user's home folder. */
const CREDENTIALS = [
  ...['.ssh', '.gnupg', '.aws', '.azure', '.kube', '.docker', '.oci', '.password-store', '.pki', '.vault-token'],
  ...['.netrc', '.git-credentials', '.pypirc', '.pgpass', '.my.cnf', '.env', '.terraform.d', '.Xauthority'],
  ...['.gem/credentials', '.m2/settings-security.xml', '.cache/huggingface/token', '.cache/huggingface/stored_tokens'],
  ...['.huggingface', '.claude', '.claude.json', '.codex', '.gemini', '.cursor', '.bash_history', '.zsh_history'],
  ...['gh', 'glab-cli', 'gcloud', 'git/credentials', 'op', 'rclone', 'containers/auth.json', 'github-copilot']
    .concat('google-chrome', 'chromium', 'BraveSoftware', 'microsoft-edge')
    .map((name) => `.config/${name}`),
  // People export their keys in these.
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zshenv', '.zprofile'],
  ...['.mozilla', '.local/share/keyrings', '.local/share/kwalletd', 'Library/Keychains', 'Library/Cookies'],
  ...['Google/Chrome', 'Firefox', 'BraveSoftware'].map((name) => `Library/Application Support/${name}`),
];

const linesLike =
  (form: RegExp) =>
  (text: string): string =>
    text
      .split(/\r?\n/)
      .filter((line) => form.test(line) && !looksSecret(line.split(/[=\s]/)[0] ?? '', line))
      .map((line) => `${line}\n`)
      .join('');

const harmlessNpmrc = linesLike(/^(?!otp|email)[a-z@][\w@:.[\]-]* *=/i);

function harmlessMavenSettings(text: string): string {
  const parts = text.replace(/<!--.*?-->/gs, '').match(/<(localRepository|mirrors|offline)>.*?<\/\1>/gs) ?? [];
  return `<settings>${parts.join('').replace(/:\/\/[^/\s<]+@/g, '://')}</settings>\n`;
}

/** Files that hold settings beside the secrets, or that a tool cannot start without, with what a command may see. */
const STAND_INS: Record<string, (text: string) => string> = {
  '.npmrc': harmlessNpmrc,
  '.yarnrc.yml': linesLike(/^(npmRegistryServer|nodeLinker|enable\w+|globalFolder): +\S/),
  '.m2/settings.xml': harmlessMavenSettings,
  '.gradle/gradle.properties': linesLike(/^org\.gradle\.[\w.-]+ *=/),
  '.cargo/credentials': () => '',
  '.cargo/credentials.toml': () => '',
  '.config/pypoetry/auth.toml': () => '',
  '.config/composer/auth.json': () => '{}',
  '.composer/auth.json': () => '{}',
};

/** A real path, and the text that stands in for it, if any. */
export type Credential = { path: string; standIn?: string };

export function credentials(): Credential[] {
  return [...CREDENTIALS, ...Object.keys(STAND_INS)].flatMap((name) =>
    realPathsOf([join(homedir(), name)]).map((path) => ({ path, standIn: STAND_INS[name]?.(textIn(path)) })),
  );
}

/** Only Linux can put a stand-in in a file's place. Elsewhere npm is told its registries. */
export function npmRegistries(): NodeJS.ProcessEnv {
  const lines = harmlessNpmrc(textIn(join(homedir(), '.npmrc'))).matchAll(/^((?:@[\w.-]+:)?registry) *= *(\S+)/gm);
  return Object.fromEntries(lines.map(([, key, url]) => [`npm_config_${key}`, url]));
}
