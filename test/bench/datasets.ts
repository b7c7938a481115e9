import { MB } from "../../shared/base/units.ts";

/** Seeded input, with the right answer worked out as it is made: no engine is the judge of another. */
export interface Dataset {
  readonly name: string;
  /** In the order that a job takes them. */
  readonly files: readonly string[];
  generate(bytes: number, write: (file: string, line: string) => void, expect: (line: string) => void): void;
}

const VOCABULARY = 500_000;
const LOWER_CASE = characters("a", "z");
const PRINTABLE = characters("!", "~");
const COUNTRIES = ["BRA", "CHN", "DEU", "FRA", "GBR", "IND", "JPN", "NGA", "USA"];
const AGENTS = ["Mozilla/5.0 (X11; Linux x86_64)", "Mozilla/5.0 (Windows NT 10.0; Win64)", "Opera/9.80 (Android)"];

/** Lines of 12 words. The word of rank r has a frequency proportional to 1/r. */
export const words: Dataset = {
  name: "words",
  files: ["words.txt"],
  generate(bytes, write, expect) {
    const random = new Random(1);
    const distinct = new Set<string>();
    while (distinct.size < VOCABULARY) distinct.add(random.word());
    const vocabulary = [...distinct];
    const drawRank = zipf(VOCABULARY, random);
    const counts = new Uint32Array(VOCABULARY);
    for (let written = 0; written < bytes; ) {
      const ranks = Array.from({ length: 12 }, drawRank);
      for (const rank of ranks) counts[rank]!++;
      const line = ranks.map((rank) => vocabulary[rank]).join(" ");
      write("words.txt", line);
      written += line.length + 1;
    }
    for (const [rank, count] of counts.entries()) if (count > 0) expect(`${vocabulary[rank]}\t${count}`);
  },
};

/** Lines of 100 bytes: a uniform 10-byte key, a tab, 88 bytes of payload and the line end. */
export const records: Dataset = {
  name: "records",
  files: ["records.txt"],
  generate(bytes, write, expect) {
    const random = new Random(2);
    const filler = random.text(LOWER_CASE, MB);
    for (let row = 0; row < Math.floor(bytes / 100); row++) {
      const at = random.below(filler.length - 78);
      const line = `${random.text(PRINTABLE, 10)}\t${String(row).padStart(10, "0")}${filler.slice(at, at + 78)}`;
      write("records.txt", line);
      expect(line);
    }
  },
};

/** Nine columns: address, URL, date, revenue, user agent, country, language, search word, duration. */
export const visits: Dataset = {
  name: "visits",
  files: ["visits.csv"],
  generate(bytes, write, expect) {
    const random = new Random(3);
    const centsByPrefix = new Map<string, number>();
    for (let written = 0; written < bytes; ) {
      const address = Array.from({ length: 4 }, () => random.below(256)).join(".");
      const cents = random.below(100_000);
      const line = [
        address,
        `http://${random.word()}.example/${random.word()}/${random.word()}.html`,
        `${2000 + random.below(25)}-${10 + random.below(3)}-${10 + random.below(20)}`,
        money(cents),
        random.pick(AGENTS),
        random.pick(COUNTRIES),
        random.text(LOWER_CASE, 2),
        random.word(),
        random.below(1000),
      ].join(",");
      write("visits.csv", line);
      written += line.length + 1;
      const prefix = address.slice(0, 8);
      centsByPrefix.set(prefix, (centsByPrefix.get(prefix) ?? 0) + cents);
    }
    for (const [prefix, cents] of centsByPrefix) expect(`${prefix}\t${money(cents)}`);
  },
};

/** Users (id, name, country) and orders (id, user, amount), unsorted: 1 million and 4 million to each 256 MB asked. */
export const shop: Dataset = {
  name: "shop",
  files: ["users.csv", "orders.csv"],
  generate(bytes, write, expect) {
    const random = new Random(4);
    const names = Array.from({ length: Math.ceil((1e6 * bytes) / (256 * MB)) }, () => random.word() + random.word());
    // An odd multiplier permutes the 32-bit numbers, so ids are distinct and scattered.
    const idOf = (user: number): number => Math.imul(user, 0x9e3779b1) >>> 0;
    for (const [user, name] of names.entries()) write("users.csv", `${idOf(user)},${name},${random.pick(COUNTRIES)}`);
    for (let order = 0; order < 4 * names.length; order++) {
      const user = random.below(names.length);
      const amount = money(random.below(100_000));
      write("orders.csv", `${order},${idOf(user)},${amount}`);
      expect(`${idOf(user)}\t${names[user]}\t${order}\t${amount}`);
    }
  },
};

export const tenLines: Dataset = {
  name: "ten-lines",
  files: ["words.txt"],
  generate(_bytes, write, expect) {
    for (let line = 0; line < 10; line++) {
      write("words.txt", `line number${line}`);
      expect(`number${line}\t1`);
    }
    expect("line\t10");
  },
};

/** A counter passed through MurmurHash3's finaliser: the same numbers on every machine. */
class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  fraction(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  }

  below(limit: number): number {
    return Math.floor(this.fraction() * limit);
  }

  pick(choices: readonly string[]): string {
    return choices[this.below(choices.length)]!;
  }

  text(alphabet: readonly string[], length: number): string {
    let text = "";
    while (text.length < length) text += this.pick(alphabet);
    return text;
  }

  word(): string {
    return this.text(LOWER_CASE, 3 + this.below(8));
  }
}

function zipf(ranks: number, random: Random): () => number {
  const cumulative = new Float64Array(ranks);
  let total = 0;
  for (let rank = 0; rank < ranks; rank++) {
    total += 1 / (rank + 1);
    cumulative[rank] = total;
  }
  return () => {
    const target = random.fraction() * total;
    let low = 0;
    for (let high = ranks - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (cumulative[middle]! < target) low = middle + 1;
      else high = middle;
    }
    return low;
  };
}

function characters(first: string, last: string): string[] {
  const start = first.charCodeAt(0);
  return Array.from({ length: last.charCodeAt(0) - start + 1 }, (_, index) => String.fromCharCode(start + index));
}

function money(cents: number): string {
  return (cents / 100).toFixed(2);
}
