import { hash } from 'node:crypto';
import { appendFile, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { VllmChoice } from '../../protocol/serving.ts';
import { temporaryFolder } from '../../system/files.ts';
import { StartFailure } from '../backend.ts';
import { runOverSsh, type Ssh, type SshResult, withOptions } from './ssh.ts';

const UNKNOWN_KEY = /No \S+ host key is known/;
const CHANGED_KEY = /HOST IDENTIFICATION HAS CHANGED|REVOKED HOST KEY/;

/**
 * Checks the host's key and the user's login, and gives the client to go on with. A key that no known-hosts file has
 * is trusted only once the user has accepted its fingerprint; it then goes in the data folder, not in their files.
 */
export async function signIn(plain: Ssh, choice: VllmChoice, home: string, signal?: AbortSignal): Promise<Ssh> {
  const accepted = join(home, 'known_hosts');
  const ssh = choice.hostKey ? withOptions(plain, `GlobalKnownHostsFile=${optionPath(accepted)}`) : plain;
  let result = await runOverSsh(ssh, 'true', signal);
  if (UNKNOWN_KEY.test(result.stderr)) {
    const key = await offeredKey(ssh, signal);
    if (key && key.fingerprint !== choice.hostKey) throw unknownHostFailure(ssh, key.fingerprint, choice);
    if (key) {
      await mkdir(home, { recursive: true });
      await appendFile(accepted, `${key.line}\n`);
      result = await runOverSsh(ssh, 'true', signal);
    }
  }
  if (result.code !== 0) throw new StartFailure(whyRefused(ssh, result), [], result.stderr);
  return ssh;
}

function optionPath(path: string): string {
  return `"${path.replaceAll('\\', '/')}"`;
}

/** Lets the client note the host's key in a scratch file, with no attempt to sign in. */
async function offeredKey(ssh: Ssh, signal?: AbortSignal): Promise<{ line: string; fingerprint: string } | undefined> {
  const folder = temporaryFolder('host-key');
  const file = join(folder.path, 'known_hosts');
  try {
    const noting = ['StrictHostKeyChecking=accept-new', `UserKnownHostsFile=${optionPath(file)}`];
    await runOverSsh(withOptions(ssh, ...noting, 'PreferredAuthentications=none', 'ControlPath=none'), 'true', signal);
    const [line = ''] = (await readFile(file, 'utf8').catch(() => '')).split(/\r?\n/);
    const key = line.split(' ')[2];
    if (!key) return undefined;
    const digest = hash('sha256', Buffer.from(key, 'base64'), 'base64');
    return { line, fingerprint: `SHA256:${digest.replace(/=+$/, '')}` };
  } finally {
    await folder.remove();
  }
}

function unknownHostFailure(ssh: Ssh, fingerprint: string, choice: VllmChoice): StartFailure {
  if (choice.hostKey) {
    return new StartFailure(
      `The key of ${ssh.host} has changed: it is ${fingerprint}, and you accepted ${choice.hostKey}. ` +
        'Someone may be intercepting the connection. Check with whoever runs that machine.',
    );
  }
  return new StartFailure(
    `${ssh.host} is not among your known hosts. Its key is ${fingerprint}. Compare that with the machine's own ` +
      'before you trust it, here or by connecting once with `ssh`.',
    [{ label: 'Trust this key', action: 'start', choice: { ...choice, hostKey: fingerprint } }],
  );
}

function whyRefused({ host }: Ssh, { stderr }: SshResult): string {
  if (CHANGED_KEY.test(stderr)) {
    const where = /Offending \S+ key in (.+):(\d+)/.exec(stderr);
    const line = where ? `line ${where[2]} of ${where[1]}` : 'its line from your known hosts';
    return (
      `The key of ${host} has changed, so Junior did not connect. Someone may be intercepting the connection. ` +
      `If you know why it changed, delete ${line} and start again.`
    );
  }
  if (/spawn ssh ENOENT/.test(stderr)) return 'A remote engine needs the `ssh` program. Install the OpenSSH client.';
  if (/Permission denied|Too many authentication failures/.test(stderr)) {
    return `${host} did not accept your SSH key. Junior cannot ask for a password: load a key with \`ssh-add\`.`;
  }
  return `${host} cannot be reached over SSH. Check the address, and that \`ssh\` itself can connect to it.`;
}
