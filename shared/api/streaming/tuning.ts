import { UsageError } from "../../base/errors.ts";
import { MAX_SOURCES } from "../../base/merge-width.ts";
import { GB, MB } from "../../base/units.ts";
import { type Format, text } from "../formats.ts";
import type { JobSettings } from "../settings.ts";
import type { Properties } from "./properties.ts";

/** A value that suits a cluster may be outside a setting's range, and then becomes the nearest one inside. */
export function settingsOf(properties: Properties): JobSettings {
  const sortMb = within(properties.count("mapreduce.task.io.sort.mb"), 1, 1024);
  const settings: JobSettings = {
    splitSize: within(splitSizeOf(properties), 1, 1024 * GB),
    sortBuffer: sortMb && sortMb * MB,
    spillThreshold: within(properties.number("mapreduce.map.sort.spill.percent"), 0.01, 1),
    mergeFactor: within(properties.count("mapreduce.task.io.sort.factor"), 2, MAX_SOURCES),
    compressShuffle: properties.flag("mapreduce.map.output.compress") ? "gzip" : undefined,
    maxConcurrency: within(properties.count("mapreduce.job.running.map.limit") || undefined, 1, 10_000),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
}

function splitSizeOf(properties: Properties): number | undefined {
  const least = properties.count("mapreduce.input.fileinputformat.split.minsize") ?? 0;
  const most = properties.count("mapreduce.input.fileinputformat.split.maxsize");
  if (most !== undefined) return Math.max(least, most);
  return least > 32 * MB ? least : undefined;
}

function within(value: number | undefined, least: number, most: number): number | undefined {
  return value === undefined ? undefined : Math.max(least, Math.min(value, most));
}

export function outputOf(properties: Properties): Format | undefined {
  const property = "mapreduce.output.fileoutputformat.compress.codec";
  const codec = properties.text(property)?.trim() ?? "org.apache.hadoop.io.compress.DefaultCodec";
  if (!properties.flag("mapreduce.output.fileoutputformat.compress")) return undefined;
  if (codec === "org.apache.hadoop.io.compress.GzipCodec") return text({ gzip: true });
  throw new UsageError(
    `Fanfold cannot compress parts with ${codec}. Set ${property} to org.apache.hadoop.io.compress.GzipCodec.`,
  );
}
