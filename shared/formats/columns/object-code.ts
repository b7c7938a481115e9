type FieldCodes = readonly (readonly [name: string, code: string])[];

/** The code for an object. A name enters it only as a JSON string. In a literal, only a computed `__proto__` is a field. */
export function objectCode(fields: FieldCodes): string {
  return `{ ${fields.map(([name, code]) => `${name === "__proto__" ? '["__proto__"]' : JSON.stringify(name)}: ${code}`).join(", ")} }`;
}

/** With more, V8 takes long to compile a constructor, and longer to run it than a literal. */
const MOST_STORES = 64;

/**
 * The same for a reader's record, as an expression that must see a declaration.
 *
 * A reader holds each record for a moment. If V8 sees that of a literal's objects during a collection, it makes all later
 * ones in its old generation, where they keep their values alive. A constructor's are exempt.
 */
export function recordCode(fields: FieldCodes): { declaration: string; expression: string } {
  // A store to a name such as `__proto__` would meet the prototype's.
  if (fields.length > MOST_STORES || fields.some(([name]) => name in Object.prototype))
    return { declaration: "", expression: `(${objectCode(fields)})` };
  const stores = fields.map(([name], at) => `this[${JSON.stringify(name)}] = v${at};`);
  return {
    declaration: `function Row(${fields.map((_, at) => `v${at}`)}) { ${stores.join(" ")} } Row.prototype = Object.prototype;`,
    expression: `new Row(${fields.map(([, code]) => code)})`,
  };
}
