// Strings among the children become text nodes, so nothing here is ever parsed as HTML.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(label, action) {
  const node = html("button", { type: "button", class: "md-button" }, label);
  node.addEventListener("click", action);
  return node;
}
