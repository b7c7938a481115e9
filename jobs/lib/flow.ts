import type { Context } from "fanfold";

/** A phone's traffic, from a line `phone up down total area`. */
export interface Flow {
  readonly phone: string;
  readonly up: number;
  readonly down: number;
  readonly total: number;
  readonly area: string;
}

/** Gives nothing for an empty line, nor for a malformed one, which it rejects. */
export function parseFlow(line: string, ctx: Pick<Context, "reject">): Flow | undefined {
  const [, phone, up, down, total, area] = /^\s*(\S+)\s+(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s*$/.exec(line) ?? [];
  if (phone && area) return { phone, up: Number(up), down: Number(down), total: Number(total), area };
  if (line.trim()) ctx.reject("not a line of the form: phone up down total area");
  return undefined;
}

/** As the classic Java bean prints itself. */
export function flowBean({ phone, up, down, total }: Flow): string {
  return `FlowBean{phone='${phone}', upFlow=${up}, downFlow=${down}, sumFlow=${total}}`;
}
