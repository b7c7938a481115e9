import { posix } from "node:path";
import { CloudFormationClient, DescribeStacksCommand } from "@aws-sdk/client-cloudformation";
import { CloudWatchLogsClient, paginateFilterLogEvents } from "@aws-sdk/client-cloudwatch-logs";
import { paginateListExecutions, SFNClient } from "@aws-sdk/client-sfn";
import { S3Store } from "../../../shared/store/s3/s3-store.ts";
import { until } from "./until.ts";

/** In the order of the stack's `LogGroups` output. */
export const FUNCTIONS = ["start", "coordinate", "map", "reduce", "fail"];

export type Files = Record<string, string | Buffer>;

/** A stack on LocalStack, used as someone who can only upload and look would use it. */
export class DeployedStack {
  readonly store = new S3Store();
  readonly sfn = new SFNClient();
  readonly name: string;
  readonly outputs: Record<string, string>;

  static async named(StackName = "Fanfold") {
    const { Stacks } = await new CloudFormationClient().send(new DescribeStacksCommand({ StackName }));
    return new DeployedStack(
      StackName,
      Object.fromEntries(Stacks![0]!.Outputs!.map((o) => [o.OutputKey, o.OutputValue])),
    );
  }

  constructor(name: string, outputs: Record<string, string>) {
    this.name = name;
    this.outputs = outputs;
  }

  url(bucket: "Input" | "Work" | "Output", key: string) {
    return `s3://${this.outputs[`${bucket}Bucket`]}/${key}`;
  }

  /** Uploads one object, and gives the id of the run that the start function made of it or refused. */
  async upload(key: string, data: string | Buffer = "") {
    const told = async () => (await this.logs("start")).filter((line) => line.key === key).map((line) => line.run!);
    const before = await told();
    await this.store.put(this.url("Input", key), Buffer.from(data));
    return until(`a run of ${key}`, async () => (await told()).find((id) => !before.includes(id)));
  }

  /** Uploads the files to a new batch folder, and then `_READY`. */
  async uploadBatch(job: string, files: Files, ready: object | string = "") {
    const batch = `${job}/${crypto.randomUUID()}`;
    for (const [name, data] of Object.entries(files)) {
      await this.store.put(this.url("Input", `${batch}/${name}`), Buffer.from(data));
    }
    return this.upload(`${batch}/_READY`, typeof ready === "string" ? ready : JSON.stringify(ready));
  }

  async runBatch(job: string, files: Files, ready: { output?: string; [field: string]: unknown } = {}) {
    return this.result(job, await this.uploadBatch(job, files, ready), ready.output);
  }

  /** Waits until the run has ended and left its mark, and reads its output. */
  async result(job: string, id: string, folder = this.url("Output", `${job}/${id}`)) {
    await until(`the end of run ${id}`, async () => {
      if ((await this.executions(id)).some(({ status }) => status === "RUNNING")) return false;
      return (await this.store.stat(`${folder}/_SUCCESS`)) ?? (await this.store.stat(`${folder}/_FAILED.json`));
    });
    const files: Record<string, Buffer> = {};
    for (const name of await this.list(folder)) files[name] = (await this.store.get(`${folder}/${name}`))!;
    const json = (name: string) => files[name] && JSON.parse(files[name].toString());
    const parts = Object.fromEntries(Object.entries(files).filter(([name]) => !name.startsWith("_")));
    return {
      id,
      folder,
      names: Object.keys(files),
      parts,
      text: Object.values(parts).join(""),
      summary: json("_run.json"),
      failure: json("_FAILED.json"),
    };
  }

  async list(folder: string) {
    const names = [];
    for await (const { path } of this.store.list(folder)) names.push(path.slice(folder.length + 1));
    return names.sort();
  }

  async executions(id: string) {
    const found = [];
    const pages = paginateListExecutions({ client: this.sfn }, { stateMachineArn: this.outputs.StateMachineArn });
    for await (const page of pages) found.push(...page.executions!.filter(({ name }) => name!.startsWith(id)));
    return found;
  }

  functionName(name: string) {
    const groups = this.outputs.LogGroups!.split(",");
    return posix.basename(groups[FUNCTIONS.indexOf(name)]!);
  }

  /** One function's structured log lines. */
  async logs(name: string) {
    const lines: Record<string, string | undefined>[] = [];
    const logGroupName = `/aws/lambda/${this.functionName(name)}`;
    for await (const page of paginateFilterLogEvents({ client: new CloudWatchLogsClient() }, { logGroupName })) {
      for (const { message } of page.events!) if (message!.startsWith("{")) lines.push(JSON.parse(message!));
    }
    return lines;
  }
}
