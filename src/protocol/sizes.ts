/** A size as download sites give it, in powers of ten: "3.4 GB". */
export function sizeOf(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(1)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

export function countOf(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}
