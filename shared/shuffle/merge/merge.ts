import { MB } from "../../base/units.ts";
import { BLOCK_BYTES } from "../codec/record-layout.ts";
import type { Blocks } from "../codec/records.ts";
import { Workspace } from "../kernels/workspace.ts";

/** Enough for the default merge factor. */
const WORKSPACE_BYTES = 32 * MB;

const idle: Workspace[] = [];

/** Merges sorted sources. Of equal keys the earlier source's comes first, which keeps input order. */
export function* mergedBlocks(sources: readonly Blocks[]): Blocks {
  if (sources.length <= 1) return yield* sources[0] ?? [];
  const workspace = idle.pop() ?? new Workspace(WORKSPACE_BYTES);
  const { kernels } = workspace;
  const inputs = sources.map((blocks) => ({ blocks: blocks[Symbol.iterator](), room: new Room(workspace) }));
  const output = new Room(workspace);

  const refill = (source: number): void => {
    const { blocks, room } = inputs[source]!;
    const block: Buffer = blocks.next().value ?? Buffer.alloc(0);
    room.fit(block.length);
    output.fit(BLOCK_BYTES + block.length);
    workspace.view(room.at, block.length).set(block);
    kernels.setBlock(source, room.at, room.at + block.length);
  };

  try {
    for (const source of inputs.keys()) refill(source);
    kernels.beginMerge(inputs.length);
    for (let size = kernels.mergeSome(output.at); size > 0; size = kernels.mergeSome(output.at)) {
      yield workspace.view(output.at, size);
      const dry = kernels.drySource();
      if (dry < 0) continue;
      refill(dry);
      kernels.replay();
    }
  } finally {
    for (const { blocks } of inputs) blocks.return?.();
    workspace.freeAll();
    idle.push(workspace);
  }
}

/** A place for one block at a time. It moves when a larger one comes. */
class Room {
  at = 0;
  private size = 0;
  private readonly workspace: Workspace;

  constructor(workspace: Workspace) {
    this.workspace = workspace;
  }

  fit(size: number): void {
    if (size <= this.size) return;
    this.size = Math.ceil(1.5 * size);
    this.at = this.workspace.allocate(this.size);
  }
}
