src/write-query.mjs: |
  export function writeQuery(fields) {
    return Object.entries(fields)
      .map((pair) => pair.map(encodeURIComponent).join('='))
      .join('&');
  }
src/read-query.mjs: |
  export function readQuery(query) {
    const pairs = query.split('&').filter(Boolean);
    return Object.fromEntries(pairs.map((pair) => pair.split('=').map(decodeURIComponent)));
  }
