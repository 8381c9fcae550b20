/** One conversation with a running language server. Between two uses no document is open, and the server reads the disk. */
import { extname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  type ClientCapabilities,
  createProtocolConnection,
  type Diagnostic,
  type DocumentDiagnosticReport,
  type InitializeResult,
  LSPErrorCodes,
  type MessageConnection,
  type PublishDiagnosticsParams,
  ResponseError,
} from 'vscode-languageserver-protocol/node';
import { unlessFailed } from '../../protocol/problem.ts';
import { isInside } from '../../system/files.ts';
import { slashedPath } from '../../workspace/paths.ts';
import type { Language, Launch } from './languages.ts';

/** `line` counts from 1. */
export type CodeError = { line: number; message: string };
export type FileEvent = { path: string; type: 'created' | 'changed' | 'deleted' };

export type Client = {
  can(what: 'references' | 'definition' | 'rename'): boolean;
  uriOf(path: string): string;
  /** Relative in the project, and absolute outside it. Undefined for what is no file. */
  pathOf(uri: string): string | undefined;
  request<Result>(method: string, params: object): Promise<Result>;
  announce(events: FileEvent[]): Promise<void>;
  /**
   * The server takes these texts for the files while `work` runs, which is once it has finished indexing. A file in
   * `from` is opened with that text and then edited, since only an edit makes every server look at its dependents again.
   */
  withTexts<Result>(
    texts: Map<string, string>,
    work: () => Promise<Result>,
    from?: Map<string, string>,
  ): Promise<Result>;
  /** Resolves once the server has read these open files. */
  loaded(paths: string[]): Promise<void>;
  /** Of a file that is open. */
  errorsIn(path: string): Promise<CodeError[]>;
};

type Connecting = {
  language: Language;
  launch: Launch;
  /** The project's root and the server's own folder, as the server sees them. */
  root: string;
  folder: string;
  log(text: string): void;
  /** Aborts when the process has ended. */
  signal: AbortSignal;
};

const CAPABILITIES: ClientCapabilities = {
  general: { positionEncodings: ['utf-16'] },
  window: { workDoneProgress: true },
  workspace: {
    configuration: true,
    workspaceFolders: true,
    workspaceEdit: { documentChanges: true },
    didChangeWatchedFiles: { dynamicRegistration: true },
  },
  textDocument: {
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
    definition: {},
    references: {},
    rename: {},
  },
  experimental: { serverStatusNotification: true },
};
const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 };
const ASK_AGAIN: number[] = [LSPErrorCodes.ContentModified, LSPErrorCodes.ServerCancelled];
const POLL_MS = 20;
/** A server says that it is indexing only a moment after it starts. */
const START_MS = 300;
/** A server that numbers no versions may publish a file's errors in several goes. */
const QUIET_MS = 400;

export async function connect(input: Writable, output: Readable, connecting: Connecting): Promise<Client> {
  const { language, launch, root, log, signal } = connecting;
  const connection = createProtocolConnection(output, input) as MessageConnection;
  signal.addEventListener('abort', () => connection.dispose());
  const registered = new Set<string>();
  const busy = new Set<unknown>();
  const published = new Map<string | undefined, PublishDiagnosticsParams & { at: number }>();
  let [version, isNumbering] = [0, false];
  const folder = { uri: pathToFileURL(connecting.folder).href, name: 'project' };

  const uriOf = (path: string): string => pathToFileURL(join(root, path)).href;
  function pathOf(uri: string): string | undefined {
    const file = unlessFailed(() => fileURLToPath(uri));
    return file && isInside(root, file) ? slashedPath(root, file) : file;
  }

  connection.onRequest('workspace/configuration', ({ items }: { items: { section?: string }[] }) =>
    items.map(({ section }) => (section === launch.title ? (launch.options ?? null) : null)),
  );
  connection.onRequest('workspace/workspaceFolders', () => [folder]);
  connection.onRequest('client/registerCapability', ({ registrations }: { registrations: { method: string }[] }) => {
    for (const { method } of registrations) registered.add(method);
  });
  // Some servers exit when a request of theirs is refused.
  connection.onRequest(() => null);
  connection.onUnhandledProgress(({ token, value }) => {
    if (value?.kind === 'begin') busy.add(token);
    if (value?.kind === 'end') busy.delete(token);
  });
  connection.onNotification(
    'experimental/serverStatus',
    ({ quiescent, message }: { quiescent: boolean; message?: string }) => {
      if (message) log(`${message}\n`);
      if (quiescent) busy.delete(connection);
      else busy.add(connection);
    },
  );
  connection.onNotification('textDocument/publishDiagnostics', (report: PublishDiagnosticsParams) => {
    isNumbering ||= Boolean(report.version);
    if (report.version || !isNumbering) published.set(pathOf(report.uri), { ...report, at: performance.now() });
  });
  for (const method of ['window/logMessage', 'window/showMessage'])
    connection.onNotification(method, ({ message }: { message: string }) => log(`${message}\n`));
  connection.onError(([error]) => log(`${error.message}\n`));
  connection.listen();

  async function until(isMet: () => boolean): Promise<void> {
    while (!isMet()) await sleep(POLL_MS, undefined, { signal });
  }

  async function request<Result>(method: string, params: object): Promise<Result> {
    for (;;) {
      try {
        return await connection.sendRequest<Result>(method, params);
      } catch (error) {
        if (!(error instanceof ResponseError && ASK_AGAIN.includes(error.code))) throw error;
        await sleep(5 * POLL_MS, undefined, { signal });
      }
    }
  }

  const { capabilities } = await request<InitializeResult>('initialize', {
    // The sandbox hides Junior's process, and a server that cannot see its parent exits.
    processId: null,
    clientInfo: { name: 'Junior' },
    rootUri: folder.uri,
    workspaceFolders: [folder],
    capabilities: CAPABILITIES,
    initializationOptions: launch.options,
  });
  await connection.sendNotification('initialized', {});
  await sleep(START_MS, undefined, { signal });
  const pulls = (): boolean => Boolean(capabilities.diagnosticProvider) || registered.has('textDocument/diagnostic');

  async function publishedFor(path: string): Promise<Diagnostic[]> {
    await until(() => {
      const report = published.get(path);
      return (
        report !== undefined && (report.version ? report.version === version : performance.now() - report.at > QUIET_MS)
      );
    });
    return published.get(path)?.diagnostics ?? [];
  }

  /** This server publishes nothing for a file whose errors are as before, so its own compiler is asked. */
  async function fromTsserver(path: string): Promise<CodeError[]> {
    type Answer = { body?: { start: { line: number }; text: string; category: string }[] };
    const errors: CodeError[] = [];
    for (const command of ['syntacticDiagnosticsSync', 'semanticDiagnosticsSync']) {
      const answer = await request<Answer | null>('workspace/executeCommand', {
        command: 'typescript.tsserverRequest',
        arguments: [command, { file: uriOf(path) }],
      });
      if (!answer?.body) throw new Error('Its compiler gave no answer.');
      for (const { start, text, category } of answer.body)
        if (category === 'error') errors.push({ line: start.line, message: text });
    }
    return errors;
  }

  async function errorsIn(path: string): Promise<CodeError[]> {
    if (launch.asksTsserver) return fromTsserver(path);
    const report =
      pulls() &&
      (await request<DocumentDiagnosticReport>('textDocument/diagnostic', { textDocument: { uri: uriOf(path) } }));
    const all = report ? ('items' in report ? report.items : []) : await publishedFor(path);
    return all
      .filter(({ severity = 1 }) => severity === 1)
      .map(({ range, message }) => ({
        line: range.start.line + 1,
        message: typeof message === 'string' ? message : message.value,
      }));
  }

  return {
    uriOf,
    pathOf,
    request,
    errorsIn,
    async loaded(paths) {
      if (launch.worksApart) await Promise.all(paths.map(publishedFor));
      else if (paths[0] && (launch.asksTsserver || pulls())) await errorsIn(paths[0]);
      await until(() => busy.size === 0);
    },
    can: (what) => Boolean(capabilities[`${what}Provider`]) || registered.has(`textDocument/${what}`),
    async announce(events) {
      const changes = events.map(({ path, type }) => ({ uri: uriOf(path), type: CHANGE_TYPES[type] }));
      if (changes.length > 0) await connection.sendNotification('workspace/didChangeWatchedFiles', { changes });
    },
    async withTexts(texts, work, from = new Map()) {
      version += 2;
      published.clear();
      for (const [path, text] of texts) {
        const [uri, languageId] = [uriOf(path), language.ids[extname(path).toLowerCase()]];
        const first = (launch.worksApart ? undefined : from.get(path)) ?? text;
        const opened = { uri, languageId, version: version - Number(first !== text), text: first };
        await connection.sendNotification('textDocument/didOpen', { textDocument: opened });
        const edit = { textDocument: { uri, version }, contentChanges: [{ text }] };
        if (first !== text) await connection.sendNotification('textDocument/didChange', edit);
      }
      try {
        await until(() => busy.size === 0);
        return await work();
      } finally {
        for (const path of signal.aborted ? [] : texts.keys())
          await connection.sendNotification('textDocument/didClose', { textDocument: { uri: uriOf(path) } });
      }
    },
  };
}
