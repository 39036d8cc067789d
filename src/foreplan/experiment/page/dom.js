// Elements are built from names, attributes and children. Strings become text nodes, so no text is ever markup.

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const html = (name, attributes = {}, ...children) => build(document.createElement(name), attributes, children);

export const svg = (name, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

export const wait = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export const rounded = (number) => String(Math.round(number * 100) / 100).replace("-", "−");

export const signed = (number) => (number > 0 ? "+" : "") + rounded(number);
