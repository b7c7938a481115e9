/** A number in [0, 1) that looks random but follows from a position in the input, so no split size changes a draw. */
export function seededDraw(position: number): number {
  let hash = (position | 0) ^ Math.imul(Math.floor(position / 2 ** 32) + 1, 0x9e3779b1);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}
