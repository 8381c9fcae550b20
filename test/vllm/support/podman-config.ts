import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const REGISTRY = '127.0.0.1:5000';

/** An environment in which Podman keeps its images in `store`, its state in `scratch`, and needs no systemd. */
export function podmanEnvironment(scratch: string, store: string): NodeJS.ProcessEnv {
  mkdirSync(scratch, { recursive: true });
  const file = (name: string, lines: string[]) => {
    writeFileSync(join(scratch, name), `${lines.join('\n')}\n`);
    return join(scratch, name);
  };
  const quoted = (...parts: string[]) => JSON.stringify(join(...parts));
  return {
    ...process.env,
    CONTAINERS_CONF: file('containers.conf', [
      '[containers]',
      'default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]',
      'log_driver = "k8s-file"',
      '[network]',
      `network_config_dir = ${quoted(scratch, 'networks')}`,
      '[engine]',
      'runtime = "runc"',
      'cgroup_manager = "cgroupfs"',
      'events_logger = "file"',
      'lock_type = "file"',
      `tmp_dir = ${quoted(scratch, 'tmp')}`,
      `static_dir = ${quoted(scratch, 'state')}`,
      `volume_path = ${quoted(scratch, 'volumes')}`,
    ]),
    CONTAINERS_STORAGE_CONF: file('storage.conf', [
      '[storage]',
      'driver = "overlay"',
      `graphroot = ${quoted(store)}`,
      `runroot = ${quoted(scratch, 'run')}`,
    ]),
    CONTAINERS_REGISTRIES_CONF: file('registries.conf', [
      '[[registry]]',
      `location = "${REGISTRY}"`,
      'insecure = true',
    ]),
  };
}
