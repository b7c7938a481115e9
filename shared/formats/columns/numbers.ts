type Mark = "." | ",";

const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$/;
/** A thousand and more with one group, or a fraction of three digits. */
const TWO_WAYS = /^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$/;
/** A whole part grouped in threes, or in twos and a three as in India, by one mark throughout. */
const GROUPED: Record<Mark, RegExp> = {
  ".": /^[+-]?[1-9]\d{0,2}([, '’\u00a0\u202f])(?:\d{2,3}\1)*\d{3}(?=\.|$)/,
  ",": /^[+-]?[1-9]\d{0,2}([. '’\u00a0\u202f])(?:\d{3}\1)*\d{3}(?=,|$)/,
};

/**
 * Gives a number as JavaScript spells it.
 * With no `decimal` given the mark is a point, and `1,234` is refused. So is `1.234` among semicolons, which is how
 * spreadsheets save files in the countries that would read it as a thousand and more.
 */
export function parseDigits(text: string, decimal: Mark | undefined, semicolons: boolean): string {
  let plain: string | undefined = text;
  if (decimal === "," || semicolons || !PLAIN.test(text)) {
    if (decimal === undefined && TWO_WAYS.test(text)) {
      throw new Error('could be read two ways. Name the decimal mark: csv({ decimal: "." }) or csv({ decimal: "," }).');
    }
    plain = plainNumber(text, decimal ?? ".");
    if (plain === undefined) throw new Error(`is not a number. ${remedy(text, decimal)}`);
  }
  return plain;
}

export function parseNumber(text: string, decimal: Mark | undefined, semicolons: boolean): number {
  const plain = parseDigits(text, decimal, semicolons);
  const number = Number(plain);
  if (Math.abs(number) > Number.MAX_SAFE_INTEGER && (!Number.isFinite(number) || !/[.e]/i.test(plain))) {
    throw new Error("has more digits than a Number holds. Give the column the type BigInt or String.");
  }
  return number;
}

export function parseBigInt(text: string, decimal: Mark | undefined): bigint {
  const plain = decimal === undefined && TWO_WAYS.test(text) ? undefined : plainNumber(text, decimal ?? ".");
  const whole = plain && /^([+-]?\d+)(?:\.0*)?$/.exec(plain)?.[1];
  if (!whole) throw new Error("is not a whole number. If its thousands are grouped, set csv({ decimal }).");
  return BigInt(whole);
}

/** The number as JavaScript spells it, if it is one. */
function plainNumber(text: string, mark: Mark): string | undefined {
  let plain = text.replace("−", "-").replace(GROUPED[mark], (whole) => whole.replace(/[^\d+-]/g, ""));
  if (mark === ",") {
    if (plain.includes(".")) return undefined;
    plain = plain.replace(",", ".");
  }
  return PLAIN.test(plain) ? plain : undefined;
}

function remedy(text: string, decimal: Mark | undefined): string {
  const other = decimal === "," ? "." : ",";
  if (plainNumber(text, other) === undefined) return "Mend the cell, or give the column a function that converts it.";
  return `For decimal ${other === "," ? "commas" : "points"} set csv({ decimal: "${other}" }). In another format, give the column a function that converts it.`;
}
