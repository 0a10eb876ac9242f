// Names come from users and from devices, so they only ever reach the page as text.

export function fromTemplate(id) {
  return document.getElementById(id).content.firstElementChild.cloneNode(true);
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it and a selection stays. */
export function setText(parent, selector, text) {
  const element = parent.querySelector(selector);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
