// Steps through a dialogue. Every state is already in the page, marked with the turns that it lasts for.

const PACE_MS = 1100;
const MARKS = [["cause", ":has(.note.cause)", "▼"], ["error", "[data-error]", "×"], ["write", "[data-write]", "●"]];

export class Player {
  #stage; #bar; #slider; #all; #spans; #timer;
  #turns = [];
  #current = null;

  constructor(stage) {
    this.#stage = stage;
    this.#bar = stage.querySelector(".player");
    this.#slider = this.#bar.querySelector("input");
    this.#all = [...stage.querySelectorAll(".turn")];
    this.#spans = [...stage.querySelectorAll("[data-from]")];
    // Each table belongs to one side, and the other side's view leaves it out.
    const usersOwn = stage.querySelector("[data-user-tables]")?.dataset.userTables.split(" ") ?? [];
    for (const { dataset } of stage.querySelectorAll("[data-table]")) dataset.only = usersOwn.includes(dataset.table) ? "user" : "agent";
    const actions = {
      back: () => this.step(-1),
      forward: () => this.step(1),
      write: () => this.go(this.#next("[data-write]")),
      error: () => this.go(this.#next("[data-error]")),
      play: () => (this.#timer ? this.pause() : this.#play()),
    };
    for (const button of this.#bar.querySelectorAll("button")) button.addEventListener("click", actions[button.dataset.do]);
    this.#slider.addEventListener("input", () => this.go(this.#turns[this.#slider.value]));
    this.#bar.querySelector("select")?.addEventListener("change", (event) => {
      this.view(event.target.value);
      this.go(this.#current);
    });
    this.view(new URLSearchParams(location.search).get("view"));
  }

  /** Shows only what one side saw. Any other value shows everything. */
  view(side) {
    const menu = this.#bar.querySelector("select");
    const seen = this.#all.filter((turn) => ["both", side].includes(turn.dataset.seen));
    const view = menu && seen.length && ["agent", "user"].includes(side) ? side : "all";
    this.#stage.dataset.view = view;
    if (menu) menu.value = view;
    this.#turns = view === "all" ? this.#all : seen;
    this.#slider.max = this.#turns.length - 1;
    this.#drawMarks();
    for (const kind of ["write", "error"]) {
      this.#bar.querySelector(`[data-do=${kind}]`)?.toggleAttribute("disabled", !this.#next(`[data-${kind}]`));
    }
    const number = this.#current ? +this.#current.dataset.turn : 0;
    this.#show(this.#turns.findLast((turn) => turn.dataset.turn <= number) ?? this.#turns[0]);
  }

  step(by) {
    this.go(this.#turns[this.#turns.indexOf(this.#current) + by]);
  }

  /** Selects the turn that holds `target`, which may be a result inside a call, and puts it in the address. */
  go(target, { scroll = "nearest", playing = false } = {}) {
    if (!playing) this.pause();
    if (!target) return;
    const turn = target.closest(".turn");
    if (!this.#turns.includes(turn)) this.view("all");
    target.closest("details")?.setAttribute("open", "");
    this.#show(turn);
    if (scroll) this.#reveal(turn, scroll);
    const address = new URL(location);
    address.hash = target.id;
    if (this.#stage.dataset.view === "all") address.searchParams.delete("view");
    else address.searchParams.set("view", this.#stage.dataset.view);
    history.replaceState(null, "", address);
  }

  #reveal(turn, block) {
    // The panel is whole only once the verdict has scrolled away.
    if (this.#stage.getBoundingClientRect().top > 0) this.#stage.scrollIntoView();
    const tall = turn.offsetHeight > innerHeight / 2 || this.#stage.querySelector(".raised");
    turn.scrollIntoView({ block: tall ? "start" : block });
  }

  #show(turn) {
    const number = +turn.dataset.turn;
    this.#current?.removeAttribute("aria-current");
    turn.setAttribute("aria-current", "step");
    this.#current = turn;
    this.#slider.value = this.#turns.indexOf(turn);
    this.#slider.setAttribute("aria-valuetext", `Turn ${number}`);
    this.#bar.querySelector("output").value = `Turn ${number}`;
    for (const span of this.#spans) span.hidden = number < +span.dataset.from || number >= +span.dataset.until;
    const changed = this.#stage.querySelector(".this-turn");
    if (!changed) return;
    changed.hidden = false;
    changed.querySelector("h2").textContent = `Changed at turn ${number}`;
    changed.querySelector("div").replaceChildren(...[...turn.querySelectorAll(".changes")].map((list) => list.cloneNode(true)));
  }

  /** The next turn of a kind, going round to the first. */
  #next(selector) {
    const later = this.#turns.slice(this.#turns.indexOf(this.#current) + 1);
    return [...later, ...this.#turns].find((turn) => turn.matches(selector));
  }

  #drawMarks() {
    const marks = this.#turns.flatMap((turn, index) => {
      const [className, , textContent] = MARKS.find(([, selector]) => turn.matches(selector)) ?? [];
      if (!className) return [];
      const mark = Object.assign(document.createElement("i"), { className, textContent, title: `Turn ${turn.dataset.turn}: ${className}` });
      mark.style.left = `${(100 * index) / Math.max(this.#turns.length - 1, 1)}%`;
      mark.addEventListener("click", () => this.go(turn));
      return [mark];
    });
    this.#bar.querySelector(".marks").replaceChildren(...marks);
  }

  #play() {
    const advance = () => {
      this.go(this.#turns[(this.#turns.indexOf(this.#current) + 1) % this.#turns.length], { playing: true });
      if (this.#current === this.#turns.at(-1)) this.pause();
    };
    this.#timer = setInterval(advance, PACE_MS);
    this.#bar.querySelector("[data-do=play]").textContent = "Pause";
    advance();
  }

  pause() {
    this.#timer = clearInterval(this.#timer);
    this.#bar.querySelector("[data-do=play]").textContent = "Play";
  }
}
