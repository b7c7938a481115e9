import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: {
    alias: [{ find: /^fanfold$/, replacement: fileURLToPath(new URL("shared/api/index.ts", import.meta.url)) }],
  },
  test: {
    globalSetup: ["test/support/build.ts"],
    projects: [
      { extends: true, test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 120_000 } },
      {
        extends: true,
        test: {
          name: "integration",
          include: ["test/integration/**/*.test.ts"],
          globalSetup: ["test/support/localstack/global-setup.ts"],
          // They share one LocalStack, which is one Python process, and begin when the unit tests are done.
          fileParallelism: false,
          sequence: { groupOrder: 1 },
          maxConcurrency: 3,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
