/** Which of the user's variables a sandboxed command gets, and how they travel past the programs that build it. */

const SECRET_WORD =
  /(?:^|_)(?:KEYS?|PASS|PW|PWD|PAT|AUTH|AUTHORIZATION|CREDS?|DSN|SALT|JWT|BEARER|COOKIES?|SESSION|WEBHOOK|MNEMONIC|SK)(?:_|$)/;
const SECRET_PART = /TOKEN(?!IZER)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|(?:API|ACCESS|PRIVATE|LICENSE)KEY/;
/** Names with a secret's word that hold a place or a switch. */
const NOT_SECRET =
  /^(?:XDG_SESSION_\w+|DESKTOP_SESSION|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|COREPACK_INTEGRITY_KEYS|GIT_CONFIG_KEY_\d+)$/;
const SECRET_VALUES = [
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /:\/\/(?!git@)[^/\s]+@/,
  /(?<![\w/-])(?:[spr]k[-_][\w-]{16}|gh[pousr]_\w{20}|github_pat_|glpat-|(?:hf|npm)_[A-Za-z\d]{30}|xox[a-z]-|A[KS]IA[A-Z\d]{16}|AIza[\w-]{30})/,
  /\beyJ[\w-]{8,}\.[\w-]{8,}\./,
  /\b(?:Bearer|Basic) [\w.~+/=-]{16}/,
  /(?:secret|token|passw(?:or)?d|pwd|key|[?&]sig)(?:=|["']:|: )\S/i,
];
/** Of a secret whose maker is unknown, all that shows is one long run of random letters and digits. */
const RANDOM_TEXT = /^(?!\/)(?=.*\d)(?=.*[a-z])(?=.*[A-Z])(?=.*[A-Za-z\d]{16})[\w+/=-]{24,}$|^[\da-f]{32,}$/;
const CHECKSUM_NAME = /SHA|COMMIT|HASH|REV|DIGEST/;

export function looksSecret(name: string, value: string): boolean {
  const words = name
    .replace(/([a-z])([A-Z])/g, '$1_$2')
    .replace(/\W/g, '_')
    .toUpperCase();
  const setting = /^(?:true|false|[01]|)$/i.test(value) || NOT_SECRET.test(name);
  if (!setting && (SECRET_WORD.test(words) || SECRET_PART.test(words))) return true;
  return SECRET_VALUES.some((form) => form.test(value)) || (RANDOM_TEXT.test(value) && !CHECKSUM_NAME.test(words));
}

/** Junior's own, the shell's own, those that the sandbox sets, and those that would lead git away. No setting passes them. */
const NEVER =
  /^(?:JUNIOR_.*|BASH_FUNC_.*|(?:BASH|SHELL)OPTS|BASH_VERSINFO|E?UID|PPID|(?:OLD)?PWD|_|TMPDIR|GIT_(?:SSH_COMMAND|DIR|WORK_TREE|INDEX_FILE)|(?:https?|ftp|all|no|grpc|rsync)_proxy|npm_config_(?:https?_)?proxy)$/i;
/** `npm start` exports these about Junior's own package. */
const OF_LAUNCHER =
  /^(?:npm_(?:package_\w+|lifecycle_\w+|command|execpath|config_(?:local_prefix|user_agent))|INIT_CWD)$/;

export function sortVariables(
  exported: NodeJS.ProcessEnv,
  allowed: string[],
): { passed: NodeJS.ProcessEnv; withheld: string[] } {
  const offered = Object.entries(exported).filter(([name]) => !NEVER.test(name) && !OF_LAUNCHER.test(name));
  const withheld = offered
    .filter(([name, value = '']) => !allowed.includes(name) && looksSecret(name, value))
    .map(([name]) => name);
  // Git counts these, and stops if one is missing.
  const blank = (name: string): string | undefined => (name.startsWith('GIT_CONFIG_VALUE_') ? '' : undefined);
  const passed = offered.map(([name, value]) => [name, withheld.includes(name) ? blank(name) : value]);
  return { passed: Object.fromEntries(passed), withheld };
}

const CARRIER = 'JUNIOR_INNER_';

/** The shell line that gives the variables their names back, inside the sandbox. */
export const UNPACK = `for _name in \${!${CARRIER}@}; do export "\${_name#${CARRIER}}=\${!_name}"; unset "$_name"; done`;

/**
 * The programs that build the sandbox run outside it, and any variable could choose code for them: `LD_PRELOAD`,
 * `BASH_ENV`, a search path that leads into the project. So every one travels under another name. This is laid over
 * Junior's own environment. A name such as `a.b` means nothing to a shell or the loader, and stays as it is.
 */
export function packed(inner: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const carried = Object.entries(inner).map(([name, value]) => [/^\w+$/.test(name) ? CARRIER + name : name, value]);
  return {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    ...Object.fromEntries(carried),
    PATH: `/usr/bin:/bin:${process.env.PATH}`,
  };
}
