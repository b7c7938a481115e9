import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  resolve: {
    alias: [{ find: /^fanfold$/, replacement: fileURLToPath(new URL("shared/api/index.ts", import.meta.url)) }],
  },
  test: {
    globalSetup: ["test/support/build.ts"],
    projects: [{ extends: true, test: { name: "unit", include: ["test/unit/**/*.test.ts"], testTimeout: 120_000 } }],
  },
});
