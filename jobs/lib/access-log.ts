export interface Request {
  readonly client: string;
  readonly time: Date;
  /** Absent when the client sent no valid request line. */
  readonly url: string | undefined;
}

const QUOTED = /"([^"\\]*(?:\\.[^"\\]*)*)"/.source;
const TIME = /\[(\d\d\/[A-Z][a-z]{2}\/\d{4}):(\d\d:\d\d:\d\d [+-]\d{4})\]/.source;
const LINE = new RegExp(`^(\\S+) \\S+ \\S+ ${TIME} ${QUOTED} \\d{3} (?:\\d+|-)(?: ${QUOTED} ${QUOTED}.*)?\\s*$`);

/** Reads a line in Apache's common or combined log format. Undefined if it is neither. */
export function parseRequest(line: string): Request | undefined {
  const [, client, day, clock, request] = LINE.exec(line) ?? [];
  const time = new Date(`${day?.replaceAll("/", " ")} ${clock}`);
  return client && !Number.isNaN(time.getTime()) ? { client, time, url: request?.split(" ")[1] } : undefined;
}
