// The peer: reflect every shader under a folder with npm's wgsl_reflect.
// usage: node wgsl_reflect.mjs PACKAGE_FOLDER SHADER_FOLDER
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [library, folder] = process.argv.slice(2);
const { WgslReflect } = await import(pathToFileURL(join(library, "wgsl_reflect.module.js")));
for (const name of readdirSync(folder, { recursive: true })) {
  if (name.endsWith(".wgsl")) {
    try {
      new WgslReflect(readFileSync(join(folder, name), "utf8")).structs;
    } catch {
      // A file that the peer cannot read still counts as done.
    }
  }
}
