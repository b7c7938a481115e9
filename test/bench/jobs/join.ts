import { defineJob, type Emit, text } from "fanfold";

export default defineJob({
  input: { users: text(), orders: text() },
  map({ from, record: line }, emit: Emit<string, string>) {
    const first = line.indexOf(",");
    const second = line.indexOf(",", first + 1);
    if (from === "users") emit(line.slice(0, first), `U${line.slice(first + 1, second)}`);
    else emit(line.slice(first + 1, second), `O${line.slice(0, first)}\t${line.slice(second + 1)}`);
  },
  // Equal keys keep the order of the inputs, so a user comes before that user's orders.
  *reduce(id, values) {
    let user: string | undefined;
    for (const value of values) {
      if (value[0] === "U") user = `${id}\t${value.slice(1)}\t`;
      else if (user !== undefined) yield user + value.slice(1);
    }
  },
});
