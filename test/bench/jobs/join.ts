import { csv, defineJob, type Emit } from "fanfold";

export default defineJob({
  input: {
    users: csv({ columns: ["id", "name"] }),
    orders: csv({ columns: { number: Number, user: String, amount: Number } }),
  },
  // The second element of the key sorts a user ahead of that user's orders.
  map({ from, record }, emit: Emit<[id: string, rank: number], string | [number: number, amount: number]>) {
    if (from === "users") emit([record.id, 0], record.name);
    else emit([record.user, 1], [record.number, record.amount]);
  },
  groupBy: 1,
  *reduce([id], values) {
    let name: string | undefined;
    for (const value of values) {
      if (typeof value === "string") name = value;
      else if (name !== undefined) yield [id, name, value[0], value[1]];
    }
  },
});
