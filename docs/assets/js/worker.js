// Python runs here, off the page's thread, so that an endless loop can be stopped.
const folder = new URL("../python/", import.meta.url);
const at = (name) => new URL(name, folder).href;
const plainFetch = fetch;

// Pyodide would only log a failed download, and then wait for ever. The page ends this worker.
function fail(error) {
  postMessage({ failure: error.message });
  return new Promise(() => {});
}

async function get(name) {
  const response = await fetch(at(name));
  if (!response.ok) throw new Error(`${name} could not be fetched (${response.status})`);
  return response;
}

// Pyodide reports no progress, so count the bytes of whatever it fetches.
function countDownloads(total) {
  let received = 0;
  const count = new Set();
  const write = (chunk) => {
    received += chunk.length;
    const percent = Math.min(100, Math.floor((100 * received) / total));
    if (!count.has(percent)) postMessage({ progress: percent });
    count.add(percent);
  };
  self.fetch = async (...request) => {
    const response = await plainFetch(...request).catch(fail);
    const copy = response.clone().body;
    copy.pipeTo(new WritableStream({ write })).catch(fail);
    if (!response.ok) await fail(new Error(`${response.url} gave status ${response.status}`));
    return response;
  };
}

async function start(module) {
  const [{ loadPyodide }, files] = await Promise.all([
    import(at("pyodide.mjs")),
    get("files.json").then((response) => response.json()),
  ]);
  countDownloads(files.bytes);
  const [python, library, source] = await Promise.all([
    loadPyodide({ indexURL: folder.href, packages: [at(files.numpy)], stdout: () => {} }),
    get(files.library).then((response) => response.arrayBuffer()),
    get(`${module}.py`).then((response) => response.text()),
  ]);
  python.setStdin({ error: true });
  python.unpackArchive(library, "wheel");
  python.FS.writeFile(`${module}.py`, source);
  python.runPython("import importlib; importlib.invalidate_caches(); import numpy");
  return python.pyimport(module);
}

let started;
self.onmessage = async ({ data: { module, request } }) => {
  try {
    started ??= start(module);
    const { run } = await started;
    postMessage({ running: true });
    postMessage({ answer: run(JSON.stringify(request), (output) => postMessage({ output })) });
  } catch (error) {
    fail(error);
  }
};
