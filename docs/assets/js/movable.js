import { button, html } from "./dom.js";
import { draw } from "./panels.js";

/** A control's element, and a way to read and to set the index of its option. */
function control({ label, options, kind, start }, changed) {
  const state = { size: options.length, index: start, kind };
  const input = html("input", {
    type: kind === "switch" ? "checkbox" : "range",
    max: options.length - 1,
  });
  const value = html("span", { class: "value", "aria-hidden": "true" });
  state.set = (index) => {
    state.index = index % state.size;
    if (kind === "switch") input.checked = state.index === 1;
    if (kind !== "slider") return;
    input.value = state.index;
    input.setAttribute("aria-valuetext", options[state.index]);
    value.textContent = options[state.index];
  };
  const choose = (index) => {
    state.set(index);
    changed();
  };
  state.next = () => choose(state.index + 1);
  input.addEventListener("input", () => choose(kind === "switch" ? +input.checked : +input.value));
  state.set(start);
  if (kind === "button") state.node = button(label, state.next);
  else
    state.node = html("label", {}, ...(kind === "switch" ? [input, label] : [label, input, value]));
  return state;
}

function widget({ controls: described, frames }) {
  const panels = html("div", { class: "panels" });
  const sentence = html("p", { role: "status" });
  const controls = described.map((each) => control(each, show));
  const current = () => controls.reduce((frame, { size, index }) => frame * size + index, 0);
  const row = html("div", { class: "controls" }, ...controls.map(({ node }) => node));
  // Where there are only switches, each stands for a unit in the drawing.
  const unitsSwitch = controls.every(({ kind }) => kind === "switch");

  function show() {
    const [text, parts] = frames[current()];
    sentence.textContent = text;
    panels.replaceChildren(...parts.map(draw));
    if (!unitsSwitch) return;
    for (const [i, unit] of panels.querySelectorAll(".unit.inner").entries()) {
      unit.classList.add("clickable");
      unit.addEventListener("click", controls[i].next);
    }
  }

  function nextFrame() {
    const frame = current() + 1;
    for (const [place, each] of controls.toReversed().entries()) each.set(frame >> place);
    show();
  }

  if (unitsSwitch) row.append(button("Next", nextFrame));
  show();
  return html("div", { class: "movable" }, row, panels, sentence);
}

for (const image of document.querySelectorAll("img[data-movable]")) {
  fetch(image.src.replace(/\.svg#.*/, ".json"))
    .then((response) => response.json())
    .then((figure) => {
      const still = image.parentElement;
      still.classList.toggle("replaced", figure.replaces);
      (figure.replaces ? still : still.closest("figure")).after(widget(figure));
    });
}
