import { UsageError } from "../../base/errors.ts";
import type { CallSite, Shipment } from "./spec.ts";

/** Reads `path` or `path#name`. */
export function shipmentOf(entry: string, unpacks: boolean): Shipment {
  const [, location = "", alias] = /^(.*?)(?:#([^#]+))?$/s.exec(entry) ?? [];
  const path = location.startsWith("file:") ? decodeURIComponent(new URL(location).pathname) : location;
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(path)) {
    throw new UsageError(
      `${path} cannot be shipped with the job, since it is not on this machine. Copy it here first.`,
    );
  }
  const name = alias ?? path.replace(/\/+$/, "").replace(/.*\//s, "");
  if (name.split("/").some((level) => /^\.{0,2}$/.test(level))) {
    throw new UsageError(`${entry} needs a name inside the task's working directory. Write it as ${path}#name.`);
  }
  return { path, name, unpacks };
}

/** Who called a function. Only V8's own record of the stack tells this in a bundle, a test runner and plain Node alike. */
export function callerOf(called: (...given: never[]) => unknown): CallSite {
  const { prepareStackTrace } = Error;
  const holder: { stack?: NodeJS.CallSite[] } = {};
  try {
    Error.prepareStackTrace = (_error, sites): NodeJS.CallSite[] => sites;
    Error.captureStackTrace(holder, called);
    const site = holder.stack?.[0];
    return { file: site?.getFileName() ?? "", line: site?.getLineNumber() ?? 0, column: site?.getColumnNumber() ?? 0 };
  } finally {
    Error.prepareStackTrace = prepareStackTrace;
  }
}
