import { RunError } from "../../base/errors.ts";
import { LIMITS } from "../../base/limits.ts";
import { MB } from "../../base/units.ts";
import { BROKEN_STRING, GOES_ON, ValueEnd } from "./value-end.ts";

/** The text of one record, unparsed. A document that has no array at `path` stands as one with a problem. */
export interface FoundValue {
  readonly bytes: Buffer;
  readonly offset: number;
  readonly problem?: string;
}

type Expected =
  "document" | "first element" | "element" | "array comma" | "first key" | "key" | "colon" | "member" | "object comma";

interface OpenValue {
  readonly role: "record" | "key" | "unwanted";
  readonly offset: number;
  readonly parts: Buffer[];
}

const NO_BYTES = Buffer.alloc(0);
const BEGINS_VALUE = /[[{"\dtfn-]/;
const KEYS_SHOWN = 30;

/** Walks the arrays and objects around the records of a UTF-8 file, and holds no more than one unfinished record. */
export class JsonScanner {
  private readonly file: string;
  private readonly path: string | undefined;
  private readonly end = new ValueEnd();
  private found: FoundValue[] = [];
  private offset = 0;
  private expected: Expected = "document";
  private value: OpenValue | undefined;
  /** For each object that is open, what is left of `path` inside it. */
  private readonly paths: string[] = [];
  private key = "";
  private document = { offset: 0, hasArray: false, keys: [] as string[] };

  constructor(file: string, path: string | undefined) {
    this.file = file;
    this.path = path;
  }

  /** The records that end in the file's next bytes. */
  scan(bytes: Buffer): FoundValue[] {
    this.found = [];
    for (let at = 0; at < bytes.length; ) {
      if (this.value) at = this.continueValue(this.value, bytes, at);
      else if (this.isSpace(bytes[at]!) || this.takeToken(bytes[at]!, this.offset + at)) at++;
    }
    this.offset += bytes.length;
    return this.found;
  }

  /** The record that the end of the file ends, if any. */
  finish(): FoundValue[] {
    const found = this.value && this.end.scalar ? this.scan(Buffer.from(" ")) : [];
    if (!this.value && this.expected === "document") return found;
    const offset = this.value?.offset ?? this.document.offset;
    throw this.fault(offset, "the file ends before this value does. Copy it again if it is cut short.");
  }

  /** The bytes of a byte order mark count as space between documents, where joined files have one. */
  private isSpace(byte: number): boolean {
    if (byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09) return true;
    return this.expected === "document" && (byte === 0xef || byte === 0xbb || byte === 0xbf);
  }

  /** Takes one byte of punctuation, or begins a value and leaves the byte to it. */
  private takeToken(byte: number, offset: number): boolean {
    const token = String.fromCharCode(byte);
    const { expected, paths } = this;
    if (token === "]" && (expected === "first element" || expected === "array comma")) return this.close();
    if (token === "}" && (expected === "first key" || expected === "object comma")) {
      paths.pop();
      return this.close();
    }
    if (token === "," && expected === "array comma") return this.expect("element");
    if (token === "," && expected === "object comma") return this.expect("key");
    if (token === ":" && expected === "colon") return this.expect("member");
    if (!",:]}".includes(token)) {
      if (expected === "document" && BEGINS_VALUE.test(token)) return this.beginDocument(byte, offset);
      if (expected === "member") return this.beginMember(byte, offset);
      if (expected.endsWith("element")) return this.beginValue("record", byte, offset, "array comma");
      if (expected.endsWith("key") && token === '"') return this.beginValue("key", byte, offset, "colon");
    }
    const remedy = "Mend the file. If it has one value a line, jsonl() sets aside those that are broken.";
    throw this.fault(offset, `${JSON.stringify(token)} cannot stand here in JSON. ${remedy}`);
  }

  private beginDocument(byte: number, offset: number): boolean {
    this.document = { offset, hasArray: false, keys: [] };
    if (this.path === undefined) {
      return byte === 0x5b ? this.expect("first element") : this.beginValue("record", byte, offset, "document");
    }
    if (byte === 0x7b) return this.openObject(this.path);
    const problem = `the value is not an object, so it has no field ${JSON.stringify(this.path)}. Leave out path.`;
    this.found.push({ bytes: NO_BYTES, offset, problem });
    return this.beginValue("unwanted", byte, offset, "document");
  }

  private beginMember(byte: number, offset: number): boolean {
    const { key } = this;
    const path = this.paths.at(-1)!;
    if (key === path && byte === 0x5b) {
      this.document.hasArray = true;
      return this.expect("first element");
    }
    if (byte === 0x7b && path.startsWith(`${key}.`)) return this.openObject(path.slice(key.length + 1));
    return this.beginValue("unwanted", byte, offset, "object comma");
  }

  private openObject(path: string): boolean {
    this.paths.push(path);
    return this.expect("first key");
  }

  private close(): boolean {
    if (this.paths.length > 0) return this.expect("object comma");
    const { offset, hasArray, keys } = this.document;
    if (this.path !== undefined && !hasArray) {
      const fields = keys.join(", ") || "none";
      const problem = `the object has no array at ${JSON.stringify(this.path)}. Its fields are ${fields}. Change json({ path }).`;
      this.found.push({ bytes: NO_BYTES, offset, problem });
    }
    return this.expect("document");
  }

  private expect(expected: Expected): true {
    this.expected = expected;
    return true;
  }

  private beginValue(role: OpenValue["role"], byte: number, offset: number, then: Expected): false {
    this.value = { role, offset, parts: [] };
    this.end.begin(byte);
    this.expected = then;
    return false;
  }

  /** Gives the position to go on from. */
  private continueValue({ role, offset, parts }: OpenValue, bytes: Buffer, from: number): number {
    const end = this.end.find(bytes, from);
    if (end === BROKEN_STRING) {
      const remedy = "If the file has one value a line, jsonl() sets aside those that are broken.";
      throw this.fault(offset, `a string in this value is not closed on its line. ${remedy}`);
    }
    const to = end === GOES_ON ? bytes.length : end;
    if (role !== "unwanted") {
      parts.push(bytes.subarray(from, to));
      if (this.offset + to - offset > LIMITS.lineBytes) {
        const remedy = 'If the records are an array inside it, name that field: json({ path: "Records" }).';
        throw this.fault(offset, `a value is longer than the limit of ${LIMITS.lineBytes / MB} MB. ${remedy}`);
      }
    }
    if (end === GOES_ON) return to;
    this.value = undefined;
    const whole = parts.length === 1 ? parts[0]! : Buffer.concat(parts);
    if (role === "record") this.found.push({ bytes: whole, offset });
    else if (role === "key") this.takeKey(whole, offset);
    return to;
  }

  private takeKey(quoted: Buffer, offset: number): void {
    try {
      this.key = JSON.parse(quoted.toString());
    } catch {
      throw this.fault(offset, "this field's name is not a JSON string. Mend the file.");
    }
    const { keys } = this.document;
    if (this.paths.length === 1 && keys.length < KEYS_SHOWN) keys.push(JSON.stringify(this.key.slice(0, 60)));
  }

  private fault(offset: number, message: string): RunError {
    return new RunError(`${this.file}, byte ${offset}: ${message}`, { file: this.file, offset });
  }
}
