import { button, html } from "./dom.js";
import { Python } from "./python.js";

const python = new Python("cells");
const HINT = "You can edit this code.";
const BUSY = "Another cell is running. Stop it first.";
let running;

class Cell {
  constructor(block) {
    this.isExercise = block.classList.contains("exercise");
    this.verb = this.isExercise ? "Check" : "Run";
    this.code = block.querySelector("code");
    this.original = this.code.cloneNode(true);
    this.built = block.nextElementSibling?.matches(".output") ? block.nextElementSibling : null;
    // One button runs and stops, so that the keyboard's focus has somewhere to stay.
    this.go = button(this.verb, ({ detail: clicks }) => {
      if (running !== this) this.run();
      else if (clicks < 2) python.stop(new Error("Stopped.")); // a double click means Run
    });
    this.status = html("span", { role: "status" }, HINT);
    this.output = html("pre", { class: "live", hidden: "", tabindex: 0, role: "log" });
    const reset = button("Reset", () => this.reset());
    block.after(html("div", { class: "runner" }, this.go, reset, this.status), this.output);
    this.makeEditable();
  }

  makeEditable() {
    const { code } = this;
    Object.assign(code, {
      contentEditable: "plaintext-only",
      spellcheck: false,
      autocapitalize: "off",
    });
    code.setAttribute("role", "textbox");
    code.setAttribute("aria-multiline", "true");
    code.setAttribute(
      "aria-label",
      `Python code. Control and Enter to ${this.verb.toLowerCase()}.`,
    );
    code.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      if (event.ctrlKey || event.metaKey) this.run();
      else document.execCommand("insertText", false, `\n${this.indentation()}`); // keeps undo working
    });
  }

  indentation() {
    const before = getSelection().getRangeAt(0).cloneRange();
    before.setStart(this.code, 0);
    const line = before.toString().split("\n").at(-1);
    return line.match(/^ */)[0] + (line.endsWith(":") ? "    " : "");
  }

  get source() {
    // A folded cell has no innerText, and an edited one may hold its line breaks as <br>.
    const copy = this.code.cloneNode(true);
    for (const line of copy.querySelectorAll("br")) line.replaceWith("\n");
    return copy.textContent.replaceAll("\u00a0", " ");
  }

  async run() {
    if (running) {
      if (running !== this) this.status.textContent = BUSY;
      return;
    }
    const above = cells.slice(0, cells.indexOf(this)).filter((cell) => !cell.isExercise);
    const chain = [...above, this];
    running = this;
    this.go.textContent = "Stop";
    this.show(true);
    try {
      const { error, cell } = await python.call(
        chain.map(({ source }) => source),
        (status) => this.status.replaceChildren(status ?? "Running…"),
        (text) => this.output.append(text),
      );
      if (error) this.output.append(html("span", { class: "error" }, error));
      if (error && chain[cell] !== this) this.blame(chain[cell]);
      else this.status.textContent = error ? "Finished with an error." : "Finished.";
    } catch (error) {
      this.status.textContent = error.message;
    }
    this.go.textContent = this.verb;
    running = undefined;
    for (const { status } of cells) if (status.textContent === BUSY) status.textContent = HINT;
  }

  blame(cell) {
    const visit = () => {
      cell.code.closest("details")?.setAttribute("open", "");
      cell.code.focus();
    };
    this.status.replaceChildren("An earlier cell failed. ", button("Go to it", visit));
  }

  show(live) {
    this.output.replaceChildren();
    this.output.hidden = !live;
    if (this.built) this.built.hidden = live;
  }

  reset() {
    if (running === this) python.stop(new Error(HINT));
    this.code.replaceChildren(...this.original.cloneNode(true).childNodes);
    this.status.textContent = HINT;
    this.show(false);
  }
}

const cells = [...document.querySelectorAll(".highlight.browser")].map((block) => new Cell(block));

const notebook = document.querySelector(".lesson-bar a[download]");
for (const block of document.querySelectorAll(".highlight[data-needs]")) {
  const link = html("a", { href: notebook.href, download: notebook.download }, "the notebook");
  block.after(html("p", { class: "needs" }, `Needs ${block.dataset.needs}: run it in `, link, "."));
}
