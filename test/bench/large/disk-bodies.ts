import { closeSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Bodies, Body } from "../../support/s3-model.ts";

interface Extent {
  readonly path: string;
  readonly start: number;
  readonly length: number;
}

class DiskBody implements Body {
  readonly extents: readonly Extent[];
  readonly length: number;

  constructor(extents: readonly Extent[]) {
    this.extents = extents;
    this.length = extents.reduce((total, { length }) => total + length, 0);
  }

  subarray(start: number, end: number): DiskBody {
    const inside: Extent[] = [];
    let at = 0;
    for (const extent of this.extents) {
      const [from, to] = [Math.max(0, start - at), Math.min(extent.length, end - at)];
      if (from < to) inside.push({ path: extent.path, start: extent.start + from, length: to - from });
      at += extent.length;
    }
    return new DiskBody(inside);
  }
}

/** Keeps each upload, or part of one, in a file of its own, so that the S3 double can hold more than memory does. */
export class DiskBodies implements Bodies {
  readonly #folder: string;
  #files = 0;

  constructor(folder: string) {
    this.#folder = folder;
  }

  keep(data: Buffer): Body {
    const path = join(this.#folder, `body-${this.#files++}`);
    writeFileSync(path, data);
    return new DiskBody([{ path, start: 0, length: data.length }]);
  }

  join(parts: Body[]): Body {
    return new DiskBody(parts.flatMap((part) => (part as DiskBody).extents));
  }

  load(body: Body): Buffer {
    // The replies that the model makes itself, such as listings, are in memory.
    if (Buffer.isBuffer(body)) return body;
    const data = Buffer.allocUnsafe(body.length);
    let at = 0;
    for (const { path, start, length } of (body as DiskBody).extents) {
      const file = openSync(path, "r");
      at += readSync(file, data, at, length, start);
      closeSync(file);
    }
    return data;
  }

  /** Frees the disk of a body that nothing will read again. */
  drop(body: Body): void {
    for (const { path } of (body as DiskBody).extents) rmSync(path);
  }
}
