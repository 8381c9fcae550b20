// Zod reads this when it loads. Its compiled parsers need `eval`, which the page's content security policy forbids.
Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
