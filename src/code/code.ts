import type { Settings } from '../protocol/settings.ts';
import { type LanguageServers, openLanguageServers } from './servers/pool.ts';
import { openSymbols, type Symbols } from './symbols.ts';

/** What Junior knows of projects' code. It costs nothing until it is used. */
export type Code = { symbols: Symbols; servers: LanguageServers; close(): Promise<void> };

/** `home` is the data folder. */
export function openCode(home: string, settings: () => Settings, onChange: () => void = () => {}): Code {
  const symbols = openSymbols(home);
  const servers = openLanguageServers({ home, settings, onChange });
  return {
    symbols,
    servers,
    async close() {
      symbols.close();
      await servers.stop();
    },
  };
}
