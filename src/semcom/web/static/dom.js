// Making elements. Every piece of text goes in as a text node, so nothing typed or received can become markup.

export function html(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export const fromTemplate = (id) => document.getElementById(id).content.firstElementChild.cloneNode(true);

/** Words for a screen reader, in place of a sign that is only drawn. */
export const spoken = (text) => html("span", { className: "spoken" }, text);

/** A name that keeps its own writing direction among other text. */
export const name = (text, className = "") => html("bdi", { className }, text);

/** A short verdict. `tone` is "good", "bad" or "plain". */
export const badge = (tone, text) => html("span", { className: `badge ${tone}` }, text);
