import { csv, defineJob, type Emit, jsonl } from "fanfold";

interface Order {
  readonly user?: string | number | null;
}

/** Each order with its user's name, or null if there is no such user: a left join that buffers neither side. */
export default defineJob({
  input: { users: csv({ columns: ["id", "name"] }), orders: jsonl<Order>() },
  // The second element of the key sorts a user ahead of that user's orders.
  map({ from, record }, emit: Emit<[user: string | null, rank: number], string | Order>) {
    if (from === "users") emit([record.id.trim(), 0], record.name);
    else emit([record.user?.toString() ?? null, 1], record);
  },
  groupBy: 1,
  *reduce([user], values) {
    let name: string | null = null;
    for (const value of values) {
      if (typeof value !== "string") yield { ...value, name };
      else if (name === null) name = value;
      else throw new Error(`two users have the id ${user}`);
    }
  },
  output: jsonl(),
});
