// A report of several trials. It shows the summary, or the one trial that the address names.
import { openStage } from "./stage.js";

const summary = document.querySelector(".summary");
const opened = document.querySelector(".opened");
const trials = [...document.querySelectorAll("template[data-trial]")];
let shown, closing;

function showAddressed() {
  const trial = trials.find((each) => each.dataset.trial === new URLSearchParams(location.search).get("trial"));
  if (trial === shown) return;
  shown = trial;
  closing?.abort();
  [summary.hidden, opened.hidden] = [Boolean(trial), !trial];
  opened.querySelector("article").replaceChildren(...(trial ? [trial.content.cloneNode(true)] : []));
  if (!trial) return;
  const policy = opened.querySelector("[data-policy]");
  policy.replaceWith(document.getElementById(`policy-${policy.dataset.policy}`).content.cloneNode(true));
  for (const link of opened.querySelectorAll("[data-go]")) {
    const onward = link.dataset.go > 0 ? trials : [...trials].reverse();
    const failure = onward.slice(onward.indexOf(trial) + 1).find((each) => each.matches(".failed"));
    link.hidden = !failure;
    if (failure) link.href = `?trial=${failure.dataset.trial}`;
    else link.removeAttribute("href");
  }
  closing = new AbortController();
  openStage(opened, closing.signal);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.pushState(null, "", link.href);
  scrollTo(0, 0);
  showAddressed();
});
addEventListener("popstate", showAddressed);
showAddressed();
