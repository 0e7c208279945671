// Builds the files that the server serves under /sdk/, into the folder given or else into the Python package.
import { writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { minify } from "terser";

const { outputFiles } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { rbs: "src/index.ts", offline: "src/offline.ts" },
  outdir: process.argv[2] ?? "../../rbs_core/web/bundles",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
});

// Terser's output is a further 3% smaller once gzipped.
for (const { path, text } of outputFiles) {
  const { code } = await minify(text, { module: true, ecma: 2020, compress: { passes: 2 } });
  await writeFile(path, code);
}
