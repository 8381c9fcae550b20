import { hash } from 'node:crypto';

const LONGEST = 64;

/**
 * An outside tool's name as the model, rules and hooks know it. Model servers take only short ASCII names; one that
 * had to be altered ends in a hash, so that it stays distinct.
 */
export function qualifiedName(server: string, tool: string): string {
  const whole = `mcp__${server}__${tool}`;
  const plain = whole.replace(/[^\w-]/g, '_');
  if (plain === whole && whole.length <= LONGEST && !server.includes('__')) return whole;
  return `${plain.slice(0, LONGEST - 7)}_${hash('sha256', JSON.stringify([server, tool])).slice(0, 6)}`;
}
