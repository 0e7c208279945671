// Builds the files that the server serves under /sdk/, into the folder given or else into the Python package.
import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";
import { minify } from "terser";

const { metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: { rbs: "src/index.ts", offline: "src/offline.ts" },
  outdir: process.argv[2] ?? "../../rbs_core/web/bundles",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  metafile: true,
});

// terser takes another 3% off the gzipped size.
for (const output of Object.keys(metafile.outputs)) {
  const file = resolve(import.meta.dirname, output);
  const { code } = await minify(await readFile(file, "utf8"), { module: true, compress: { passes: 2 } });
  await writeFile(file, `${code}\n`);
}
