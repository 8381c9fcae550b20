/** `npm run bench [NAME...]` prints Junior's own figures. docs/reference/performance.md gives the targets. */
const BENCHMARKS: Record<string, () => Promise<object>> = {
  harness: async () => (await import('./harness.ts')).measureHarness(),
  growth: async () => (await import('./growth.ts')).measureGrowth(),
  snapshots: async () => (await import('./snapshots.ts')).measureSnapshots(),
  commands: async () => (await import('./commands.ts')).measureCommands(),
  window: async () => (await import('./window.ts')).measureWindow(),
  checks: async () => (await import('./checks.ts')).measureChecks(),
  symbols: async () => (await import('./symbols.ts')).measureSymbols(),
  speed: async () => (await import('./speed.ts')).measureSpeed(),
  cache: async () => (await import('./cache.ts')).measureCache(),
};

const rounded = (_: string, value: unknown): unknown => (typeof value === 'number' ? Number(value.toFixed(2)) : value);
const asked = process.argv.slice(2);

for (const name of asked.length > 0 ? asked : Object.keys(BENCHMARKS)) {
  const measure = BENCHMARKS[name];
  if (!measure)
    throw new Error(`There is no benchmark named ${name}. There are: ${Object.keys(BENCHMARKS).join(', ')}.`);
  console.log(name, JSON.stringify(await measure(), rounded, 2));
}
