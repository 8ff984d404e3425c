// Keeps a run's progress up to date, and loads the page again once there is a result to show.
const MILLISECONDS_BETWEEN_LOOKS = 2000;

async function look() {
  const shown = document.getElementById("jobs");
  const response = await fetch(shown.dataset.source);
  if (!response.ok) return;
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("jobs");
  if (fresh?.dataset.status !== shown.dataset.status) return location.reload();
  const focused = shown.contains(document.activeElement) && document.activeElement.id;
  shown.replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

while (document.getElementById("jobs").dataset.source) {
  await new Promise((resolve) => setTimeout(resolve, MILLISECONDS_BETWEEN_LOOKS));
  // A server that is restarting is no reason to stop looking.
  if (!document.hidden) await look().catch(() => {});
}
