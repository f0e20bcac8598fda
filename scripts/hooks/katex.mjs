// Reads [[tex, displayMode], ...] as JSON, and writes [{html} or {error}, ...].
import { json } from "node:stream/consumers";
import katex from "katex";

const results = (await json(process.stdin)).map(([tex, displayMode]) => {
  try {
    return { html: katex.renderToString(tex, { displayMode, strict: "error" }) };
  } catch (error) {
    return { error: error.message };
  }
});
process.stdout.write(JSON.stringify(results));
