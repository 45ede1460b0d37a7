// Every page works without this script. It adds shortcuts, submits a picker when it changes, keeps the focus, and keeps Live moving.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const select of all("[data-auto] select")) {
  // Arrow keys change a closed list at each step, so the keyboard submits with Enter or by leaving.
  const initial = select.value;
  let stepping = false;
  const submit = () => select.value !== initial && select.form.submit();
  select.addEventListener("keydown", (event) => {
    if (event.key === "Escape") select.value = initial;
    stepping = event.key !== "Enter";
    if (!stepping) submit();
  });
  select.addEventListener("keyup", () => { stepping = false; });
  select.addEventListener("change", () => stepping || submit());
  select.addEventListener("blur", submit);
}

// Focus. A control's place is its named group and what it says, since the next page has other elements.
const controls = () => all("a[href], button, select, input, summary, .column").filter((control) => control.checkVisibility());
const groupOf = (control) => control.closest("[aria-label]")?.ariaLabel ?? "";
const nameOf = (control) => control.name || control.rel || control.firstChild?.textContent;

function placeOf(control) {
  if (control === document.body) return null;
  const panel = control.closest(".picker details");
  if (panel) control = panel.querySelector("summary");
  return { group: groupOf(control), name: nameOf(control), lasts: !!control.closest(".picker, .tabs, .pager, [role=search], .account") };
}

function controlAt(place) {
  const group = controls().filter((control) => groupOf(control) === place.group);
  return group.find((control) => nameOf(control) === place.name) ?? (place.group ? group[0] : undefined);
}

addEventListener("pagehide", () => {
  const place = JSON.stringify(placeOf(document.activeElement));
  sessionStorage.setItem(location.href, place);
  sessionStorage.setItem("leaving " + location.pathname, place);
});

addEventListener("pageshow", (event) => {
  // A page that was kept whole still shows the choice that led away from it.
  if (event.persisted) all("form").forEach((form) => form.reset());
  const returned = performance.getEntriesByType("navigation")[0].type !== "navigate";
  const place = JSON.parse(sessionStorage.getItem(returned ? location.href : "leaving " + location.pathname));
  Object.keys(sessionStorage).filter((key) => key.startsWith("leaving ")).forEach((key) => sessionStorage.removeItem(key));
  const control = place && (returned || place.lasts) && controlAt(place);
  if (control) {
    control.focus({ preventScroll: true });
    if (!returned) control.closest("section")?.scrollIntoView({ block: "nearest" });
  }
  document.documentElement.classList.add("scripted");
});

// A chart is one stop for Tab. Arrow keys move within it.
const joinColumns = () => all(".chart").forEach((chart) => all(".column", chart).slice(1).forEach((column) => { column.tabIndex = -1; }));
joinColumns();

function moveFocus(elements, step) {
  const at = elements.indexOf(document.activeElement);
  elements[at < 0 ? 0 : at + step]?.focus();
}

// A finger cannot hover, so its first touch shows a column's figures, and its second follows the link.
let firstTouch = false;
document.addEventListener("pointerdown", (event) => {
  firstTouch = event.pointerType === "touch" && event.target.closest(".column") !== document.activeElement;
});

document.addEventListener("click", async (event) => {
  const column = event.target.closest(".column");
  if (column && firstTouch) {
    event.preventDefault();
    column.focus();
  }
  all(".picker details[open]").forEach((panel) => { panel.open = panel.contains(event.target); });
  if (event.target.matches("[data-copy]")) {
    const text = event.target.closest(".snippet").querySelector("pre");
    getSelection().selectAllChildren(text);
    // Plain HTTP has no clipboard, and then the selection has to do.
    const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
    event.target.textContent = copied ? "Copied" : "Selected: press Ctrl-C";
  }
});

function closePanels() {
  document.activeElement.closest("details[open]")?.querySelector("summary").focus();
  all("details[open]").forEach((panel) => { panel.open = false; });
  document.documentElement.classList.add("no-tips");
}
for (const event of ["pointermove", "focusin"]) document.addEventListener(event, () => document.documentElement.classList.remove("no-tips"));

const shortcuts = {
  j: () => moveFocus(all("[data-row]"), 1),
  k: () => moveFocus(all("[data-row]"), -1),
  u: () => document.querySelector(".crumbs a:last-child")?.click(),
  "/": () => document.querySelector("input[type=search]")?.focus(),
  "?": () => document.getElementById("show-keys")?.click(),
};

let previousKey = "";
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePanels();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  const section = previousKey === "g" && all("[data-key]").find((link) => link.dataset.key === event.key);
  const chart = event.target.closest(".chart"), step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  previousKey = event.key;
  if (section) {
    section.click();
  } else if (chart && step) {
    moveFocus(all(".column", chart), step);
  } else if (Object.hasOwn(shortcuts, event.key)) {
    event.preventDefault();
    shortcuts[event.key]();
  }
});

// Live. The next look begins only after the last has ended, so a slow store is not piled on.
async function follow(region) {
  const busy = () => document.hidden || !getSelection().isCollapsed || document.activeElement.matches("input");
  for (;;) {
    await new Promise((resume) => setTimeout(resume, 2000));
    if (busy()) continue;
    const html = await fetch(location.href).then((response) => response.text()).catch(() => "");
    const fresh = new DOMParser().parseFromString(html, "text/html").getElementById("live");
    if (!fresh) {
      Object.assign(document.getElementById("following") ?? {}, { className: "chip breached", textContent: "not updating" });
    } else if (!busy()) {
      const place = region.contains(document.activeElement) && placeOf(document.activeElement);
      region.replaceChildren(...fresh.childNodes);
      joinColumns();
      if (place) controlAt(place)?.focus({ preventScroll: true });
    }
  }
}
all("[data-follow]").forEach(follow);
