import { defineConfig } from "vitest/config";

// Apart from `npm test`, because these tests install from the registry.
export default defineConfig({
  test: { include: ["test/install/*.test.ts"], testTimeout: 900_000, hookTimeout: 900_000 },
});
