// Shortcuts and comforts only. Every page works without this script.
const items = [...document.querySelectorAll("[data-item]")];
const current = () => document.activeElement.closest("[data-item]");

function move(step) {
  const place = items.indexOf(current());
  items[place < 0 ? 0 : Math.min(Math.max(place + step, 0), items.length - 1)]?.focus();
}

// An item's key acts on the focused item only.
function owner(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const ofPage = [...document.querySelectorAll(selector)].find((each) => !each.closest("[data-item]"));
  return current()?.querySelector(selector) ?? ofPage;
}

function whileTyping(event) {
  const field = event.target;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) field.form?.requestSubmit();
  if (event.key !== "Escape") return;
  const editor = field.closest("details");
  if (editor) editor.open = false;
  (current() ?? editor?.querySelector("summary"))?.focus();
  field.blur();
}

// Until the answer comes, a key that is meant for the next item would act on the one just decided.
let isLeaving = false;
addEventListener("submit", () => (isLeaving = true));
addEventListener("pageshow", () => (isLeaving = false));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") isLeaving = false; // It stops the loading.
  if (event.target.matches("input, textarea, select, .editor form *")) return whileTyping(event);
  if (event.ctrlKey || event.metaKey || event.altKey || isLeaving) return;
  if (document.querySelector(":popover-open") && event.key !== "?") return;
  if (event.key === "j" || event.key === "k") return move(event.key === "j" ? 1 : -1);
  const opens = event.key === "Enter" && event.target.matches("li[data-item]");
  const target = opens ? event.target.querySelector("summary:not([data-key]), a") : owner(event.key);
  // A key that is held down must not decide one item after another.
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches("input")) return target.select();
  target.click();
  if (target.matches("summary")) target.parentElement.querySelector("textarea")?.focus();
});

// Only for the pointer: with the keyboard, every step through the options is a change.
for (const select of document.querySelectorAll(".filters select")) {
  select.onpointerdown = () => (select.onchange = () => select.form.requestSubmit());
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.hidden = false;
  button.onclick = () => navigator.clipboard.writeText(button.dataset.copies).then(() => (button.textContent = "Copied"));
}

// The second half of a double click may land on the next page, where another row has moved under the pointer.
// A capture switch stays where it is, and takes every click: an ignored one could leave capture on.
const DOUBLE_CLICK_MS = 500;
const lastClick = JSON.parse(sessionStorage.getItem("click")) ?? {};
addEventListener("click", (event) => {
  if (!event.detail || !event.target.closest("form[method=post] button")) return;
  const { clientX: x, clientY: y } = event;
  const isRepeat = Date.now() - lastClick.at < DOUBLE_CLICK_MS && Math.hypot(x - lastClick.x, y - lastClick.y) < 8;
  if (isRepeat && event.target.closest("li[data-item]")) event.preventDefault();
  else sessionStorage.setItem("click", JSON.stringify({ at: Date.now(), x, y, scrollY }));
});
addEventListener("keydown", () => sessionStorage.removeItem("click"));

// After a click, the page stays where it was, so that the next item's button is near the pointer.
const { focus } = document.body.dataset;
const first = focus ? items[Math.min(Number(focus), items.length - 1)] : document.querySelector("[data-first]");
const keepsPlace = Boolean(focus) && "scrollY" in lastClick;
first?.focus({ preventScroll: keepsPlace });
if (keepsPlace) scrollTo(0, lastClick.scrollY);

// So that reloading does not announce the same thing again.
const address = new URL(location);
for (const name of ["done", "focus"]) address.searchParams.delete(name);
history.replaceState(null, "", address);
