// Builds the files that the server serves under /sdk/, into the folder given or else into the Python package.
<<<<<<< Updated upstream
import { readFile, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { build } from "esbuild";
import { minify } from "terser";

const { metafile } = await build({
=======
import { writeFile } from "node:fs/promises";
import { build } from "esbuild";
import { minify } from "terser";

const { outputFiles } = await build({
>>>>>>> Stashed changes
  absWorkingDir: import.meta.dirname,
  entryPoints: { rbs: "src/index.ts", offline: "src/offline.ts" },
  outdir: process.argv[2] ?? "../../rbs_core/web/bundles",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
<<<<<<< Updated upstream
  metafile: true,
});

// terser takes another 3% off the gzipped size.
for (const output of Object.keys(metafile.outputs)) {
  const file = resolve(import.meta.dirname, output);
  const { code } = await minify(await readFile(file, "utf8"), { module: true, compress: { passes: 2 } });
  await writeFile(file, `${code}\n`);
=======
  write: false,
});

// Terser's output is a further 3% smaller once gzipped.
for (const { path, text } of outputFiles) {
  const { code } = await minify(text, { module: true, ecma: 2020, compress: { passes: 2 } });
  await writeFile(path, code);
>>>>>>> Stashed changes
}
