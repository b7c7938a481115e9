// LocalStack enforces no IAM, so tests ask the synthesized policies instead. These hold Allow statements only.

// biome-ignore lint/suspicious/noExplicitAny: a CloudFormation template is untyped JSON
type Json = any;

export class Policies {
  readonly #resources: Record<string, Json>;
  readonly #physicalIds: Record<string, string>;
  readonly #account: string;

  /** A resource with no physical id goes by its logical one. */
  constructor(template: Json, physicalIds: Record<string, string> = {}, account = "000000000000") {
    this.#resources = template.Resources;
    this.#physicalIds = physicalIds;
    this.#account = account;
  }

  /** Whether the role of a function, such as "map", may do `action` to the resource with that ARN. */
  allows(name: string, action: string, arn: string) {
    return this.statements(name).some(
      ({ actions, resources }) => actions.some((a) => matches(a, action)) && resources.some((r) => matches(r, arn)),
    );
  }

  statements(name: string) {
    const all = Object.values(this.#resources);
    const role = all.find(({ Properties }) => Properties?.Description === `Fanfold ${name}`).Properties.Role[
      "Fn::GetAtt"
    ][0];
    if (this.#resources[role].Properties.ManagedPolicyArns) throw new Error(`${name} has a managed policy.`);
    return all
      .filter(
        ({ Type, Properties }) => Type === "AWS::IAM::Policy" && Properties.Roles.some((r: Json) => r.Ref === role),
      )
      .flatMap(({ Properties }) => Properties.PolicyDocument.Statement)
      .map(({ Effect, Action, Resource, ...rest }) => {
        if (Effect !== "Allow" || Object.keys(rest).length > 0) throw new Error("Only plain Allows are understood.");
        return { actions: [Action].flat() as string[], resources: [Resource].flat().map((r) => this.resolve(r)) };
      });
  }

  resolve(value: Json): string {
    if (typeof value === "string") return value;
    if (value["Fn::Join"])
      return value["Fn::Join"][1].map((part: Json) => this.resolve(part)).join(value["Fn::Join"][0]);
    const id = value.Ref ?? value["Fn::GetAtt"][0];
    const pseudo: Json = { "AWS::Partition": "aws", "AWS::Region": "us-east-1", "AWS::AccountId": this.#account };
    const name = pseudo[id] ?? this.#physicalIds[id] ?? id;
    return !value.Ref && this.#resources[id].Type === "AWS::S3::Bucket" ? `arn:aws:s3:::${name}` : name;
  }
}

function matches(pattern: string, text: string) {
  return new RegExp(`^${pattern.replace(/[.+?^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*")}$`, "s").test(text);
}
