/** Times a server on work that is shaped like an agent's. */
import { streamReply } from '../model/client.ts';
import { setUpModel } from '../model/setup.ts';
import type { Endpoint, RawReply, WireRequest } from '../protocol/model.ts';
import { Problem } from '../protocol/problem.ts';
import type { SelfTest } from '../protocol/serving.ts';
import type { Speeds, Workload } from '../protocol/speed.ts';

const FILE = `import csv
from collections import defaultdict
from datetime import date


def load_orders(path):
    """Read the orders from a CSV file, skipping cancelled ones."""
    with open(path, newline="", encoding="utf-8") as source:
        rows = list(csv.DictReader(source))
    return [row for row in rows if row["status"] != "cancelled"]


def price_of(order, tax_rate=0.2):
    """Return what the customer pays, rounded to cents."""
    net = float(order["unit_price"]) * int(order["quantity"])
    if order["coupon"] == "SPRING":
        net *= 0.9
    shipping = 0 if net > 50 else 4.95
    return round(net * (1 + tax_rate) + shipping, 2)


def totals_by_month(orders):
    totals = defaultdict(float)
    for order in orders:
        placed = date.fromisoformat(order["placed"])
        totals[placed.strftime("%Y-%m")] += price_of(order)
    return dict(sorted(totals.items()))


def best_customers(orders, count=3):
    spent = defaultdict(float)
    for order in orders:
        spent[order["email"].strip().lower()] += price_of(order)
    return sorted(spent, key=spent.get, reverse=True)[:count]
`;

const REWRITE =
  'In shop.py, rename the variable `source` to `file`. Reply with the whole file in a code block, and nothing else.';
const EDIT =
  'In shop.py, make shipping free above 75 and add a coupon WINTER worth 20%. Reply with only the function price_of as it is now, and then as it should be, in two code blocks.';
/** Each takes more than a reply has room for, so that all of them last equally long. */
const FRESH = [
  'Write a JavaScript class for a cache that drops its least recently used entry. Reply with only the code.',
  'Write a Go type for a binary heap, with all its methods. Reply with only the code.',
  'Write a Rust parser for arithmetic expressions. Reply with only the code.',
  'Write a C hash table with insert, find and remove. Reply with only the code.',
  'Write a Java class for a red-black tree. Reply with only the code.',
];

const LIMITS = { prefillSeconds: 600, idleSeconds: 120, thinkingTokens: Infinity };
const SECONDS_EACH = 12;
const FILE_TOKENS = 330;
/** A slow machine gets the file without its last functions, or it would have time for no trial. */
const SHORT_FILE = FILE.slice(0, FILE.indexOf('\n\ndef totals_by_month'));
const SHORT_FILE_TOKENS = 190;
const LINE_TOKENS = 22;

/** How many tokens to read and to write. */
export type Size = { prompt: number; reply: number };

/** Each piece of work takes about as long on any machine. */
export function sizeFor({
  reads = 0,
  writes = 0,
  context = 8_192,
}: Pick<SelfTest, 'reads' | 'writes' | 'context'>): Size {
  const within = (least: number, tokens: number, most: number): number =>
    Math.round(Math.max(least, Math.min(tokens, most)));
  return {
    prompt: within(SHORT_FILE_TOKENS, reads * SECONDS_EACH, Math.min(8_000, context / 2)),
    reply: within(48, writes * SECONDS_EACH, reads * SECONDS_EACH < FILE_TOKENS ? SHORT_FILE_TOKENS : FILE_TOKENS),
  };
}

/** The server must be newly started: the same prompts are sent each time, and none may be cached. */
export async function measure(
  endpoint: Endpoint,
  size: Size,
  signal: AbortSignal,
  onStep: (workload: Workload) => void,
): Promise<Speeds> {
  const setup = await setUpModel(endpoint, 'off', signal);
  const log = Array.from(
    { length: (size.prompt - FILE_TOKENS) / LINE_TOKENS },
    (_, line) => `tests/test_shop.py::test_order_${line} PASSED in 0.${(line * 37) % 100}s`,
  );
  const project = `You are a coding assistant.\n\nTest log:\n${log.join('\n')}\n\nshop.py:\n\`\`\`python\n${size.prompt < FILE_TOKENS ? SHORT_FILE : FILE}\`\`\``;

  function ask(system: string, content: string, most: number): Promise<RawReply> {
    const request: WireRequest = {
      ...setup.options,
      temperature: 0,
      model: setup.name,
      messages: [
        { role: 'system', content: system },
        { role: 'user', content },
      ],
      max_tokens: most,
      stream: true,
      stream_options: { include_usage: true },
    };
    return streamReply(endpoint, request, { signal, limits: LIMITS });
  }
  const brief = (content: string | undefined, most: number): Promise<RawReply> => ask('Be brief.', content ?? '', most);
  const written = ({ usage, timing }: RawReply): number =>
    rate((usage?.output ?? 0) - 1, timing.totalMs - timing.firstTokenMs);

  const work: Record<Workload, () => Promise<number>> = {
    async prompt() {
      // The first request pays for paging the weights in.
      await brief('Say hello.', 2);
      const { usage, timing } = await ask(project, 'Say hello.', 1);
      return rate((usage?.prompt ?? 0) - (usage?.cached ?? 0), timing.firstTokenMs);
    },
    rewrite: async () => written(await ask(project, REWRITE, size.reply)),
    edit: async () => written(await ask(project, EDIT, size.reply)),
    fresh: async () => written(await ask(project, FRESH[0] ?? '', size.reply)),
    async four() {
      const began = performance.now();
      const replies = await Promise.all(FRESH.slice(1).map((content) => brief(content, size.reply >> 1)));
      return rate(
        replies.reduce((sum, { usage }) => sum + (usage?.output ?? 0), 0),
        performance.now() - began,
      );
    },
  };
  const speeds: Partial<Speeds> = {};
  for (const workload of Object.keys(work) as Workload[]) {
    onStep(workload);
    speeds[workload] = await work[workload]();
  }
  return speeds as Speeds;
}

function rate(tokens: number, ms: number): number {
  if (tokens <= 0) throw new Problem('The model’s replies are too short to time, or its server does not count tokens.');
  return (tokens / Math.max(ms, 1)) * 1_000;
}
