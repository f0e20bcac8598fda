// The form's own limits and options decide what a setting may be.
const fields = (form) => [...form.querySelectorAll("[name]")];

export function showValues(form) {
  for (const field of fields(form)) {
    const value = field.parentElement.querySelector(".value");
    if (value) value.textContent = +field.value ? field.value : (field.dataset.zero ?? "0");
  }
}

export function readForm(form) {
  return Object.fromEntries(
    fields(form).map(({ name, value, type }) => [name, type === "range" ? +value : value]),
  );
}

/** Fill the form from the address. Returns the names whose values made no sense. */
export function readAddress(form) {
  const query = new URLSearchParams(location.search);
  const ignored = [];
  for (const field of fields(form).filter(({ name }) => query.has(name))) {
    const text = query.get(field.name);
    if (field.options && [...field.options].some(({ value }) => value === text)) field.value = text;
    // A slider moves a number to its nearest allowed value.
    else if (!field.options && text.trim() && Number.isFinite(+text)) field.value = +text;
    else ignored.push(field.name);
  }
  return ignored;
}

export function writeAddress(form) {
  // Every setting is written, so that a link means the same if a default changes.
  history.replaceState(null, "", `?${new URLSearchParams(readForm(form))}`);
}
