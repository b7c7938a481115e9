/**
 * The code of a constructor of plain objects, which takes a value for each name. A name enters it only as a JSON string.
 *
 * A literal would be as fast at first. But a reader holds each record for a moment, and if V8 sees that during a
 * collection, it makes all of that literal's later objects in its old generation, where they keep their values alive.
 */
export function rowConstructorCode(names: readonly string[]): string {
  const stores = names.map((name, at) =>
    name in Object.prototype
      ? `Object.defineProperty(this, ${JSON.stringify(name)}, { value: v${at}, enumerable: true, writable: true, configurable: true });`
      : `this[${JSON.stringify(name)}] = v${at};`,
  );
  return `Object.assign(function (${names.map((_, at) => `v${at}`)}) { ${stores.join(" ")} }, { prototype: Object.prototype })`;
}
