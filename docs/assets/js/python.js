/** One of the modules in scripts/browser/, which is started by the first call. */
export class Python {
  #module;
  #worker;
  #reject;

  constructor(module) {
    this.#module = module;
  }

  /** Make one call at a time. `onStatus` hears how the start is going, and then null. */
  call(request, onStatus, onOutput) {
    if (!this.#worker) {
      onStatus("Loading Python…");
      this.#worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
    }
    return new Promise((resolve, reject) => {
      const fail = (reason) =>
        this.stop(
          new Error(`Python could not run here (${reason}). Try again, or use the notebook.`),
        );
      this.#reject = reject;
      this.#worker.onerror = (event) => fail(event.message ?? "its files did not load");
      this.#worker.onmessage = ({ data }) => {
        if ("answer" in data) resolve(JSON.parse(data.answer));
        else if ("output" in data) onOutput(data.output);
        else if ("failure" in data) fail(data.failure);
        else if ("running" in data) onStatus(null);
        else
          onStatus(data.progress < 100 ? `Loading Python… ${data.progress}%` : "Starting Python…");
      };
      this.#worker.postMessage({ module: this.#module, request });
    });
  }

  /** End the worker, and fail the current call with this error. */
  stop(reason) {
    this.#worker?.terminate();
    this.#worker = undefined;
    this.#reject?.(reason);
  }
}
