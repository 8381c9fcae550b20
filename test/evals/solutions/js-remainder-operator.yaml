src/tokens.mjs: |
  export function tokenize(text) {
    return (text.match(/\d+|\S/g) ?? []).map((token) => {
      if (/^\d/.test(token)) return Number(token);
      if ('+-*/%'.includes(token)) return token;
      throw new SyntaxError(`Unexpected ${token}`);
    });
  }
src/parse.mjs: |
  const LEVELS = [['+', '-'], ['*', '/', '%']];

  export function parse(tokens, level = 0) {
    if (level === LEVELS.length) return tokens.shift();
    let left = parse(tokens, level + 1);
    while (LEVELS[level].includes(tokens[0])) left = { op: tokens.shift(), left, right: parse(tokens, level + 1) };
    return left;
  }
src/evaluate.mjs: |
  export function evaluate(node) {
    if (typeof node === 'number') return node;
    const [a, b] = [evaluate(node.left), evaluate(node.right)];
    if (node.op === '+') return a + b;
    if (node.op === '-') return a - b;
    if (node.op === '*') return a * b;
    if (b === 0) throw new RangeError('Division by zero');
    return node.op === '%' ? a % b : a / b;
  }
