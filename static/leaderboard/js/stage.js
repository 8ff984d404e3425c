// A trial's links, keys and panels. The address holds its turn, its view and its panel.
import { showHits } from "./hits.js";
import { Player } from "./player.js";

/** Brings to life the trial in `root`, until `signal` aborts. */
export function openStage(root, signal) {
  const stage = root.querySelector(".stage");
  const side = stage.querySelector(".side");
  const panes = [...side.querySelectorAll(".panes > section")];
  const player = stage.querySelector(".player") ? new Player(stage) : null;
  const narrow = matchMedia("(max-width: 1000px)");
  const asked = (name) => new URLSearchParams(location.search).get(name);
  const paneOf = (id) => document.getElementById(id)?.closest(".panes > section");

  function showPane(pane) {
    for (const each of panes) each.hidden = each !== pane;
    for (const tab of side.querySelectorAll(".tabs a")) tab.ariaCurrent = tab.hash === `#${pane.id}` ? "true" : null;
  }

  /** Goes to a turn, a panel, or something in a panel. */
  function follow(id) {
    const target = document.getElementById(id);
    const pane = paneOf(id);
    if (target?.closest(".turn")) player.go(target, { scroll: "center" });
    else if (pane) {
      showPane(pane);
      side.classList.toggle("raised", narrow.matches);
      side.querySelector(".sought")?.classList.remove("sought");
      if (target !== pane) target.classList.add("sought");
      pane.parentElement.scrollTop = target === pane ? 0 : target.offsetTop - 8;
      if (!narrow.matches && side.getBoundingClientRect().top > innerHeight / 2) stage.scrollIntoView();
      if (narrow.matches && stage.getBoundingClientRect().top < 0) stage.querySelector(".turn[aria-current]")?.scrollIntoView();
    }
  }

  function followAddress() {
    showPane(panes[0]);
    side.classList.remove("raised");
    if (paneOf(asked("panel"))) follow(asked("panel"));
    follow(location.hash.slice(1));
  }

  function followLink(id) {
    const address = new URL(location);
    if (paneOf(id)) {
      address.searchParams.set("panel", id);
      if (paneOf(address.hash.slice(1))) address.hash = "";
    } else address.hash = id;
    // An entry of its own, so that Back returns to the verdict.
    if (address.href !== location.href) history.pushState(null, "", address);
    follow(id);
  }

  function lowerPanel() {
    const address = new URL(location);
    address.searchParams.delete("panel");
    history.replaceState(null, "", address);
    side.classList.remove("raised");
  }

  root.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    const link = event.target.closest("a[href^='#']");
    const turn = event.target.closest(".turn");
    if (link?.matches(".raised .tabs [aria-current]")) lowerPanel();
    else if (turn && (!link || link.matches(".who"))) player.go(turn, { scroll: false });
    else if (link) followLink(link.hash.slice(1));
    if (link) event.preventDefault();
  }, { signal });

  // The menu of views keeps ↑ and ↓, so that ← and → step wherever the focus is.
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input:not([type=range])")) return;
    const by = { ArrowLeft: -1, ArrowRight: 1, k: -1, j: 1 }[event.key];
    const control = [...root.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
    if (by && player) player.step(by);
    else if (control) control.click();
    else return;
    event.preventDefault();
  }, { signal });

  addEventListener("popstate", followAddress, { signal });
  signal?.addEventListener("abort", () => player?.pause());
  stage.classList.add("live");
  followAddress();
  const target = document.getElementById(location.hash.slice(1));
  if (asked("q")?.trim() && target?.closest(".turn")) showHits(asked("q"), target.closest(".turn"), target);
}
