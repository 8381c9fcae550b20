const BLANK_RUN = 2_048;
const REPEATS = 8;
/** Far past any output limit: only a server that ignores `max_tokens` gets here. */
const MOST_CHARACTERS = 16_000_000;

/**
 * Watches one stream of text for a model that is stuck. The returned function takes each piece, and says true after a
 * long run of whitespace, or when a whole `span` of pieces (a piece is about a token) is one passage over and over.
 */
export function watchForRunaway(span: number): (piece: string) => boolean {
  let total = 0;
  let blanks = 0;
  let pieces = 0;
  let recent = '';
  return (piece) => {
    if (!piece) return false;
    total += piece.length;
    blanks = piece.trim() ? 0 : blanks + piece.length;
    if (blanks > BLANK_RUN || total > MOST_CHARACTERS) return true;
    recent += piece;
    if (++pieces % span > 0) return false;
    const text = recent;
    recent = '';
    return isOnePassageRepeated(text);
  };
}

function isOnePassageRepeated(text: string): boolean {
  const longest = Math.floor(text.length / REPEATS);
  const period = text.indexOf(text.slice(0, longest), 1);
  return period > 0 && period <= longest && text.startsWith(text.slice(period));
}
