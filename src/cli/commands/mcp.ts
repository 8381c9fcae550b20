import { hash } from 'node:crypto';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { Command } from 'commander';
import { openCode } from '../../code/code.ts';
import { unlessFailed } from '../../protocol/problem.ts';
import { Settings } from '../../protocol/settings.ts';
import type { Blobs } from '../../protocol/storage.ts';
import { openStore } from '../../store/store.ts';
import { homeFolders } from '../../system/installation.ts';
import { openShell } from '../../system/processes/shell.ts';
import { withMaskedResults } from '../../tools/files/masked.ts';
import { openOutputs } from '../../tools/files/site.ts';
import { codeToolsAt, FILE_TOOLS, GIT_TOOLS } from '../../tools/own-tools.ts';
import { bindTools, createToolServer } from '../../tools/server.ts';
import { asSession } from '../../tools/session.ts';
import { secretsOf } from '../../workspace/secrets/project.ts';
import { openWorkspace } from '../../workspace/workspace.ts';

export function register(program: Command): void {
  program
    .command('mcp')
    .description('serve the file and git tools over stdio, for any MCP client')
    .argument('<folder>', 'the only folder that the tools may touch')
    .action(async (folder: string) => {
      const workspace = openWorkspace(folder, recentBlobs());
      const outputs = openOutputs();
      const { home } = homeFolders();
      const shell = openShell({ root: workspace.root, home });
      // The file tools need no data folder, so one that cannot be opened does not stop them.
      const settings = unlessFailed(() => storedSettings(home)) ?? Settings.parse({});
      const code = openCode(home, () => settings);
      // Git's hooks and language servers run in the sandbox, which would keep the process alive.
      process.stdin.once('end', () => Promise.all([shell.close(), code.close()]));
      const secrets = secretsOf(workspace.root);
      const site = { ...workspace, outputs, shell, secrets, code, origins: [] };
      const bound = bindTools([...FILE_TOOLS, ...codeToolsAt(site), ...GIT_TOOLS], site);
      const tools = asSession(
        bound.map((tool) => withMaskedResults(tool, site)),
        outputs.keep,
      );
      await createToolServer('junior', tools).connect(new StdioServerTransport());
    });
}

function storedSettings(home: string): Settings {
  const store = openStore(home);
  try {
    return store.settings.get();
  } finally {
    store.close();
  }
}

const BLOBS_KEPT = 200;

/** With no chat there is nothing to rewind, so bytes are kept only between preparing a change and applying it. */
function recentBlobs(): Blobs {
  const kept = new Map<string, Uint8Array>();
  return {
    put(content) {
      const bytes = typeof content === 'string' ? Buffer.from(content) : content;
      const key = hash('sha256', bytes);
      kept.delete(key);
      kept.set(key, bytes);
      for (const old of [...kept.keys()].slice(0, -BLOBS_KEPT)) kept.delete(old);
      return key;
    },
    get: (key) => kept.get(key),
    size: () => 0,
  };
}
