// The trial page: its links, keys and panels. Without this script, the page is one long document.
import { Player } from "./player.js";

const stage = document.querySelector(".stage");
const side = stage.querySelector(".side");
const panes = [...side.querySelectorAll(".panes > section")];
const player = stage.querySelector(".player") ? new Player(stage) : null;
const narrow = matchMedia("(max-width: 1000px)");

function showPane(pane) {
  for (const each of panes) each.hidden = each !== pane;
  for (const tab of side.querySelectorAll(".tabs a")) tab.ariaCurrent = tab.hash === `#${pane.id}` ? "true" : null;
}

/** Goes to a turn, a panel, or something in a panel. False for any other address. */
function follow(hash) {
  const target = document.getElementById(hash.slice(1));
  const pane = target?.closest(".panes > section");
  if (target?.closest(".turn")) player.go(target, { scroll: "center" });
  else if (pane) {
    showPane(pane);
    side.classList.toggle("raised", narrow.matches);
    side.querySelector(".sought")?.classList.remove("sought");
    if (target !== pane) target.classList.add("sought");
    pane.parentElement.scrollTop = target === pane ? 0 : target.offsetTop - 8;
    if (!narrow.matches && side.getBoundingClientRect().top > innerHeight / 2) stage.scrollIntoView();
    if (narrow.matches && stage.getBoundingClientRect().top < 0) stage.querySelector(".turn[aria-current]")?.scrollIntoView();
  } else return false;
  return true;
}

/** Marks the text that a search found, in the turn that it leads to. */
function highlight(text, turn) {
  const pattern = new RegExp(text.replace(/[^\w\s]/g, (mark) => (mark < "\x7f" ? `\\${mark}` : mark)), "gi");
  const walker = document.createTreeWalker(turn.querySelector(".body"), NodeFilter.SHOW_TEXT);
  const ranges = [];
  for (let node; (node = walker.nextNode()); ) {
    for (const { index, 0: found } of node.data.matchAll(pattern)) {
      ranges.push(new StaticRange({ startContainer: node, startOffset: index, endContainer: node, endOffset: index + found.length }));
      if (!node.parentElement.closest("summary")) node.parentElement.closest("details")?.setAttribute("open", "");
    }
  }
  CSS.highlights?.set("hit", new Highlight(...ranges.slice(0, 1000)));
}

document.querySelector("main").addEventListener("click", (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  const link = event.target.closest("a[href^='#']");
  const turn = event.target.closest(".turn");
  if (link?.matches(".raised .tabs [aria-current]")) side.classList.remove("raised");
  else if (turn && (!link || link.matches(".who"))) player.go(turn, { scroll: false });
  else if (link) {
    // An entry of its own, so that Back returns to the verdict.
    if (link.hash !== location.hash) history.pushState(null, "", link.hash);
    follow(link.hash);
  }
  if (link) event.preventDefault();
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input:not([type=range])")) return;
  const by = { ArrowLeft: -1, ArrowRight: 1, k: -1, j: 1 }[event.key];
  const control = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (by && player) player.step(by);
  else if (control) control.click();
  else return;
  event.preventDefault();
});

addEventListener("hashchange", () => follow(location.hash));
stage.classList.add("live");
showPane(panes[0]);
const sought = new URLSearchParams(location.search).get("q");
if (follow(location.hash) && sought && player) highlight(sought, stage.querySelector(".turn[aria-current]"));
