// Every page works without this script. It adds shortcuts, and submits a picker when it changes.
"use strict";

document.documentElement.classList.add("scripted");

for (const select of document.querySelectorAll("[data-auto] select")) {
  // Arrow keys change a closed list at each step, so the keyboard submits with Enter or by leaving.
  const initial = select.value;
  let stepping = false;
  const submit = () => select.value !== initial && select.form.submit();
  select.addEventListener("keydown", (event) => {
    stepping = event.key !== "Enter";
    if (!stepping) submit();
  });
  select.addEventListener("keyup", () => { stepping = false; });
  select.addEventListener("change", () => stepping || submit());
  select.addEventListener("blur", submit);
}

// A chart is one stop for Tab. Arrow keys move within it.
for (const chart of document.querySelectorAll(".chart")) {
  const columns = [...chart.querySelectorAll(".column")];
  columns.slice(1).forEach((column) => { column.tabIndex = -1; });
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey) moveFocus(columns, step);
  });
}

function moveFocus(elements, step) {
  const at = elements.indexOf(document.activeElement);
  elements[at < 0 ? 0 : at + step]?.focus();
}

const shortcuts = {
  j: () => moveFocus([...document.querySelectorAll("[data-row]")], 1),
  k: () => moveFocus([...document.querySelectorAll("[data-row]")], -1),
  u: () => document.querySelector(".crumbs a:last-child")?.click(),
  "/": () => document.querySelector("input[type=search]")?.focus(),
  "?": () => document.getElementById("show-keys")?.click(),
};

let previousKey = "";
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const section = previousKey === "g" && [...document.querySelectorAll("[data-key]")].find((link) => link.dataset.key === event.key);
  previousKey = event.key;
  if (section) {
    section.click();
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
});
