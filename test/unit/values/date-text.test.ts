import fc from "fast-check";
import { expect, test } from "vitest";
import { dateText } from "../../../shared/api/values/dates.ts";

test("any plain date is written as toISOString writes it", () => {
  const near = fc.integer({ min: -2e8, max: 2e8 }).map((millis) => new Date(millis));
  fc.assert(
    fc.property(fc.oneof(fc.date({ noInvalidDate: true }), near), (date) => dateText(date) === date.toISOString()),
    { numRuns: 2000 },
  );
  expect(() => dateText(new Date(Number.NaN))).toThrow(RangeError);
});
