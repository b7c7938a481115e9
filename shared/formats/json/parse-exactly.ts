/** Cheap, and true of every line with a whole number of 16 digits or more. */
const MAY_ROUND = /(?:^|[\s:,[-])\d{16}/;
const ESCAPE_QUOTE_OR_LONG_NUMBER = /\\.|"|(?<![\w.+-])-?\d{16,}(?![\d.eE])/g;

/** `JSON.parse` rounds a 64-bit id to a neighbour's. Such a number is parsed again as a string, and made a bigint. */
export function parseExactly(line: string): unknown {
  const rounded: unknown = JSON.parse(line);
  if (!MAY_ROUND.test(line)) return rounded;
  let quoted = "";
  let copied = 0;
  let inString = false;
  for (const { 0: token, index } of line.matchAll(ESCAPE_QUOTE_OR_LONG_NUMBER)) {
    if (token === '"') inString = !inString;
    else if (!inString && !Number.isSafeInteger(Number(token))) {
      quoted += `${line.slice(copied, index)}"${token}"`;
      copied = index + token.length;
    }
  }
  return copied === 0 ? rounded : restore(rounded, JSON.parse(quoted + line.slice(copied)));
}

/** The two trees differ only where a number was quoted. */
function restore(rounded: unknown, quoted: unknown): unknown {
  if (typeof rounded === "number" && typeof quoted === "string") return BigInt(quoted);
  if (typeof rounded !== "object" || rounded === null) return rounded;
  const members = rounded as Record<string, unknown>;
  for (const name of Object.keys(members)) {
    members[name] = restore(members[name], (quoted as Record<string, unknown>)[name]);
  }
  return members;
}
