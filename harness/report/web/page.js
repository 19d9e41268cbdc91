// The page around the figures: sections that unpack when opened, sorting, files and printing.
// It also runs in MLflow's sandboxed frame, where links, downloads and the clipboard do not work.
"use strict";

const contents = new Map(); // by section's id: its charts, their rows and its tables' files
const unpacking = new Map();
const figures = new Map(); // by <figure>
const nearScreen = new Set();
const isFramed = window.self !== window.top;

function figureOf(root) {
  if (!figures.has(root)) {
    const { charts, datasets } = contents.get(root.dataset.section);
    figures.set(root, new ReportFigure(root, charts[root.dataset.chart], datasets));
  }
  return figures.get(root);
}

// A figure is drawn when it comes near the screen, so a page of any length opens at once.
const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) nearScreen.add(target);
      else nearScreen.delete(target);
    }
    drawNearScreen();
  },
  { rootMargin: "600px 0px" },
);

function drawNearScreen() {
  for (const root of nearScreen) figureOf(root).draw();
}

function watch(root) {
  for (const figure of root.querySelectorAll("figure")) watcher.observe(figure);
}

// From JSON that was compressed with gzip and written in base64.
function inflate(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function unpack(section) {
  const content = await inflate(section.querySelector("script").textContent);
  contents.set(section.id, content);
  section.querySelector(".body").innerHTML = content.body; // escaped when the page was written
  watch(section);
}

function fill(section) {
  if (!contents.has(section.id) && !unpacking.has(section)) unpacking.set(section, unpack(section));
  return unpacking.get(section);
}

async function goTo(id) {
  const target = document.getElementById(id);
  if (target?.matches(".section")) {
    target.open = true;
    await fill(target);
  }
  target?.scrollIntoView();
}

// Numbers start with the largest and words with the first. Empty cells always come last.
function sortBy(heading) {
  const isNumeric = heading.matches(".number");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : !isNumeric;
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const keyOf = (row) => {
    const cell = row.cells[heading.cellIndex];
    return isNumeric ? cell.dataset.value : cell.textContent;
  };
  const order = isNumeric ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const body = heading.closest("table").tBodies[0];
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [keyOf(first), keyOf(second)];
    return a && b ? (ascending ? order(a, b) : order(b, a)) : !a - !b;
  });
  body.append(...rows);
}

function handOver(name, url, preview) {
  if (!isFramed) return element("a", { href: url, download: name }).click();
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h4").textContent = name;
  dialog.querySelector(".content").replaceChildren(preview);
  dialog.showModal();
}

function setAll(button, open) {
  for (const section of button.closest("section").querySelectorAll(".section")) section.open = open;
}

const actions = {
  sort: (button) => sortBy(button.parentNode),
  open: (button) => setAll(button, true),
  fold: (button) => setAll(button, false),
  close: (button) => button.closest("dialog").close(),
  reset: (button) => figureOf(button.closest("figure")).reset(),
  copy(button) {
    getSelection().selectAllChildren(button.previousElementSibling);
    button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  },
  async table(button) {
    const name = button.dataset.file;
    const { files } = contents.get(button.parentNode.dataset.section);
    const value = (typeof files === "string" ? await inflate(files) : files)[name];
    const preview = element("textarea", { value, readOnly: true });
    handOver(name, URL.createObjectURL(new Blob([value])), preview);
  },
  async picture(button) {
    const name = button.dataset.file;
    const src = await figureOf(button.closest("figure")).picture(name.split(".").at(-1));
    handOver(name, src, element("img", { src, alt: name }));
  },
};

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (link) {
    event.preventDefault();
    goTo(link.getAttribute("href").slice(1));
  }
  const button = event.target.closest("[data-action]");
  if (button) actions[button.dataset.action](button);
});

document.querySelector("nav select")?.addEventListener("change", ({ target }) => {
  goTo(target.value);
  target.value = "";
});

// Vega draws without waiting for anything, so all is in place before the browser lays out pages.
let openedForPrint = [];
addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  openedForPrint = [...document.querySelectorAll(".more:not([open])")];
  for (const details of openedForPrint) details.open = true;
  for (const root of document.querySelectorAll("header figure, .section[open] figure")) {
    figureOf(root).draw();
  }
});
addEventListener("afterprint", () => {
  document.body.classList.remove("printing");
  for (const details of openedForPrint) details.open = false;
  drawNearScreen();
});
addEventListener("resize", drawNearScreen);
addEventListener("scroll", () => (document.getElementById("tip").hidden = true), { passive: true });

for (const section of document.querySelectorAll(".section")) {
  const plain = section.querySelector("script[type='application/json']");
  if (plain) contents.set(section.id, JSON.parse(plain.textContent));
  section.addEventListener("toggle", () => section.open && fill(section));
  if (section.open) fill(section); // a browser may restore it as open
}
watch(document);
if (location.hash) goTo(location.hash.slice(1));
