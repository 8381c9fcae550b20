/**
 * A cautious guess at a text's size in tokens, for use before the server has counted it. UTF-8 length tracks
 * tokenizers far better than character count does for Russian and Chinese.
 */
export function estimateTokens(text: string): number {
  return Math.ceil(new TextEncoder().encode(text).length / 3.4);
}
