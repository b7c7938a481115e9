import { expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import lock from "../../package-lock.json" with { type: "json" };

// The SDK drops Node 20 in a minor release, and its packages name each other by caret ranges. An installer settles on
// the version that Fanfold names, so Fanfold names every one of them.
test("every package of the AWS SDK that a user installs is a dependency with an exact version", () => {
  const installed = Object.entries<{ version?: string; dev?: boolean }>(lock.packages)
    .filter(([path, { dev }]) => !dev && /node_modules\/@(aws|aws-sdk|smithy)\//.test(path))
    .map(([path, { version }]) => [path.slice("node_modules/".length), version]);
  expect(installed.length).toBeGreaterThan(20);
  expect(manifest.dependencies).toMatchObject(Object.fromEntries(installed));
});
