import { read, text } from "fanfold";

export default read(text())
  .map((line) => {
    const [address = "", , , revenue] = line.split(",");
    return { network: address.slice(0, 8), revenue: Number(revenue) };
  })
  .filter(({ network }) => network !== "address")
  .groupBy("network")
  .aggregate((a) => ({ total: a.sum("revenue") }))
  .map(({ network, total }) => [network, total])
  .write(text());
