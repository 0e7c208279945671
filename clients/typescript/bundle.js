// Builds the files that the server serves under /sdk/, into the folder given or else into the Python package.
import { build } from "esbuild";

await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { rbs: "src/index.ts", offline: "src/offline.ts" },
  outdir: process.argv[2] ?? "../../rbs_core/web/bundles",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
});
