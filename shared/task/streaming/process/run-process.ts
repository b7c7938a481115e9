import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync } from "node:fs";
import { KB } from "../../../base/units.ts";
import { InputPipe, OutputPipe } from "./pipe-ends.ts";
import type { Pipes, Supervisor } from "./supervisor.ts";

/** Output is taken in chunks of about this size, however little a process writes at a time. */
const CHUNK_BYTES = 256 * KB;

export interface Launch {
  readonly program: string;
  readonly args: readonly string[];
  readonly folder: string;
  readonly env: NodeJS.ProcessEnv;
  readonly pipes: Pipes;
  readonly supervisor: Supervisor;
}

/** A chunk, either way, is valid until the next is asked for. */
export interface Streams {
  /** It is left unfinished if the process stops reading. */
  readonly input: AsyncIterable<Buffer>;
  readOutput(chunks: AsyncIterable<Buffer>): Promise<void>;
  readErrors(chunks: AsyncIterable<Buffer>): Promise<void>;
}

export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

/** Runs a process to its end, and leaves nothing of its process group. Each side waits when the other falls behind. */
export async function runProcess(launch: Launch, streams: Streams): Promise<Exit> {
  const { program, args, folder, env, pipes, supervisor } = launch;
  const stdin = new InputPipe(pipes.stdin);
  const stdout = new OutputPipe(pipes.stdout, CHUNK_BYTES);
  const stderr = new OutputPipe(pipes.stderr, 1);
  const ends = [stdin, stdout, stderr];
  const farEnds = ends.map((end) => end.farEnd);
  try {
    const child = spawn(program, args, { cwd: folder, env, detached: true, stdio: farEnds });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    const group = child.pid;
    supervisor.watch(group);
    for (const descriptor of farEnds.splice(0)) closeSync(descriptor);

    const exited = once(child, "exit").then(() => {
      supervisor.kill(group);
      stdin.close();
      stdout.drain();
      stderr.drain();
    });
    const failures: unknown[] = [];
    const fail = (error: unknown): void => {
      failures.push(error);
      supervisor.kill(group);
    };
    const work = [feed(streams.input, stdin), streams.readOutput(stdout.chunks()), streams.readErrors(stderr.chunks())];
    await Promise.all([exited, ...work].map((each) => each.catch(fail)));
    if (failures.length > 0) throw failures[0];
    return { code: child.exitCode, signal: child.signalCode };
  } finally {
    for (const descriptor of farEnds) closeSync(descriptor);
    for (const end of ends) end.close();
  }
}

async function feed(input: AsyncIterable<Buffer>, stdin: InputPipe): Promise<void> {
  for await (const chunk of input) if (!(await stdin.write(chunk))) break;
  stdin.end();
}
