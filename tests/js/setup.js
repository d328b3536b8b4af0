/** Lets Node.js import the page's modules by their bare names, as the import map does in a browser. */

import { register } from "node:module";

register("./resolve.js", import.meta.url);
