/** The code for an object. A name enters it only as a JSON string. In a literal, only a computed `__proto__` is a field. */
export function objectCode(fields: readonly (readonly [name: string, code: string])[]): string {
  return `{ ${fields.map(([name, code]) => `${name === "__proto__" ? '["__proto__"]' : JSON.stringify(name)}: ${code}`).join(", ")} }`;
}
