// Writes the app as static files: node scripts/build.js SERVER_URL [FOLDER]
import { build } from "esbuild";
import { buildOptions } from "./options.js";

const [serverUrl, outdir = "dist"] = process.argv.slice(2);
if (!URL.canParse(serverUrl)) {
  console.error("Give the server's address, as in: npm run build -- https://api.example.com");
  process.exit(1);
}
await build({ ...buildOptions(serverUrl), outdir, minify: true });
