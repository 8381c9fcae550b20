/**
 * Models write code in running text, and Markdown would eat its signs: `__init__.py` would show as "init.py". Those signs
 * pass through the parser as noncharacters, which Unicode keeps for such use, and are then put back.
 */
const SIGNS = '_*\\';
const STAND_INS = '\ufdd0\ufdd1\ufdd2';

const CODE = new RegExp(
  [
    // __init__, self._name
    /(?<!\w)__[a-z\d]\w*__(?!\w)|(?<=[./])_+(?=[a-z])/,
    // *.py, src/*, **/*.ts, a/**/b. Two stars beside a name are bold: **.gitignore**, **src/**
    /(?<!\*)\*(?=\.\w)|(?<=\/)\*(?!\*)|\*\*(?=\/\*(?!\*))|(?<=\/)\*\*(?=\/)/,
    // a*b, x**2
    /(?<=\w)\*\*?(?=\w)/,
    // \(a\), C:\src\.git, C:\src\*.py. Only an escape that Markdown needs stays one.
    /\\\\|\\(?=[^_*`|\s]|__|\*\.)/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gi',
);

/** For the parser. */
export function shieldCode(text: string): string {
  return text.replace(CODE, (code) => code.replace(/[_*\\]/g, (sign) => STAND_INS.charAt(SIGNS.indexOf(sign))));
}

/** For what the parser gives. */
export function unshieldCode(text: string): string {
  return text.replace(/[\ufdd0-\ufdd2]/g, (standIn) => SIGNS.charAt(STAND_INS.indexOf(standIn)));
}
