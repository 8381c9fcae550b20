import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import type { JsonObject, ToolSpec } from '../../protocol/tools.ts';
import type { Calling } from './request.ts';

export type OutsideTool = {
  spec: ToolSpec;
  server: string;
  call(args: JsonObject, calling: Calling, concurrency: number): Promise<CallToolResult>;
};

export type OutsideServers = {
  start(folder: string | null, signal?: AbortSignal): Promise<string[]>;
  tools(folder: string | null): OutsideTool[];
  close(): Promise<void>;
};
