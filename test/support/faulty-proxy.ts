import { once } from "node:events";
import { createServer, request as forward, type IncomingMessage, type ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { type Loopback, listen } from "./s3-double.ts";
import type { Reply } from "./s3-model.ts";

export interface Fault {
  /** Answers in the server's place. */
  readonly reply?: Reply;
  /** The server does the work, and the connection then drops. */
  readonly loseReply?: true;
  /** The call is held until this resolves. */
  readonly until?: Promise<unknown>;
  /** These three are positions in the reply's body. */
  readonly cutAfter?: number;
  readonly stallAfter?: number;
  readonly flipByte?: number;
}

export interface Call {
  readonly method: string;
  readonly url: string;
  readonly range: string | undefined;
}

export interface FaultyProxy extends Loopback {
  readonly calls: Call[];
  /** Decides the fate of each call. */
  choose: (call: Call) => Fault | undefined;
  /** Replies that are neither fully sent nor given up by the client. */
  unfinished(): number;
}

/** Stands between the real SDK and an S3 server, and does what networks and a busy S3 do. */
export async function startFaultyProxy(target: string): Promise<FaultyProxy> {
  const open = new Set<ServerResponse>();

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
    open.add(response.once("close", () => open.delete(response)));
    const { method = "", url = "", headers } = request;
    const sent = await buffer(request);
    const call = { method, url, range: headers.range };
    proxy.calls.push(call);
    const { reply: own, until, loseReply, cutAfter, stallAfter, flipByte } = proxy.choose(call) ?? {};
    await until;
    if (own) return response.writeHead(own.status, own.headers).end(own.body);
    const [reply] = (await once(forward(target, { path: url, method, headers }).end(sent), "response")) as [
      IncomingMessage,
    ];
    const body = await buffer(reply);
    if (loseReply) return response.destroy();
    response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    if (stallAfter !== undefined) return response.write(body.subarray(0, stallAfter));
    if (cutAfter !== undefined) return response.write(body.subarray(0, cutAfter), () => response.socket?.end());
    if (flipByte !== undefined) body[flipByte]! ^= 1;
    return response.end(body);
  }

  const server = createServer((request, response) => serve(request, response).catch(() => response.destroy()));
  const proxy: FaultyProxy = {
    ...(await listen(server)),
    calls: [],
    choose: () => undefined,
    unfinished: () => open.size,
  };
  return proxy;
}

/** Gives these faults, in order, to the first calls that match. */
export function inTurn(matches: (call: Call) => boolean, ...faults: Fault[]): FaultyProxy["choose"] {
  return (call) => (matches(call) ? faults.shift() : undefined);
}
