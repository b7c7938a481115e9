import { UsageError } from "../../base/errors.ts";
import { parseKeyRanges } from "./key-ranges.ts";
import type { Properties } from "./properties.ts";
import type { KeyFields, Role, Shipment, StreamingSpec } from "./spec.ts";

/** Whether a name is that of one of Hadoop's own classes, in its old package or its new one. */
export function isHadoopClass(name: string | undefined, simpleName: string): boolean {
  const inPackage = /^(?:org\.apache\.hadoop\.(?:mapred|mapreduce|io)\.(?:[a-z]+\.)*)?([\w$]+)$/;
  return inPackage.exec(name?.trim() ?? "")?.[1] === simpleName;
}

export function javaClassRefused(what: string, name: string, remedy: string): UsageError {
  return new UsageError(`${what} ${name} is a Java class, which Fanfold cannot run. ${remedy}`);
}

export function commandsOf(
  given: Partial<Record<Role, string>>,
  shipments: readonly Shipment[],
): Pick<StreamingSpec, "commands" | "aggregates"> {
  const commandOf = (role: Role, identity?: string): string | undefined => {
    const command = given[role];
    if (command === undefined || (identity && isHadoopClass(command, identity))) return undefined;
    const isClass = /^([a-z]\w*\.)+[A-Z][\w$]+$/.test(command) && !shipments.some(({ name }) => name === command);
    if (isClass) throw javaClassRefused(`The ${role}`, command, "Give a command, such as cat.");
    return command;
  };
  const aggregates = given.reducer?.toLowerCase() === "aggregate";
  const reducer = aggregates || given.reducer === "NONE" ? undefined : commandOf("reducer", "IdentityReducer");
  const combiner = aggregates ? undefined : commandOf("combiner", "IdentityReducer");
  // With no reducer, Hadoop's IdentityMapper would put each line's offset into the output.
  const mapper = commandOf("mapper", reducer && "IdentityMapper");
  return { commands: { mapper, combiner, reducer }, aggregates };
}

export function partitionerOf(given: string | undefined, properties: Properties): KeyFields | undefined {
  const inProperty = properties.text("mapred.partitioner.class");
  const name = given ?? inProperty;
  if (name === undefined || isHadoopClass(name, "HashPartitioner")) return undefined;
  if (!isHadoopClass(name, "KeyFieldBasedPartitioner")) {
    throw javaClassRefused("The partitioner", name, "It knows HashPartitioner and KeyFieldBasedPartitioner.");
  }
  const fields = properties.count("num.key.fields.for.partition");
  const byOptions = keyFieldsOf("mapreduce.partition.keypartitioner.options", properties);
  return fields === undefined ? byOptions : { ...byOptions, ranges: parseKeyRanges(fields ? `-k1,${fields}` : "", "") };
}

export function comparatorOf(properties: Properties): KeyFields | undefined {
  const name = properties.text("mapreduce.job.output.key.comparator.class");
  if (name === undefined || isHadoopClass(name, "Text$Comparator")) return undefined;
  if (isHadoopClass(name, "KeyFieldBasedComparator")) {
    return keyFieldsOf("mapreduce.partition.keycomparator.options", properties);
  }
  throw javaClassRefused("The comparator", name, "It knows KeyFieldBasedComparator.");
}

function keyFieldsOf(property: string, properties: Properties): KeyFields {
  return {
    separator: properties.separator("mapreduce.map.output.key.field.separator"),
    ranges: parseKeyRanges(properties.text(property) ?? "", properties.nameOf(property)),
  };
}
