// Opens at the first divergence, unless the address or a return to the page asks for somewhere else.
const divergence = document.getElementById("divergence");
const isFresh = performance.getEntriesByType("navigation")[0]?.type === "navigate";
if (isFresh && !location.hash) divergence?.scrollIntoView();

document.getElementById("calls-only")?.addEventListener("change", () => divergence?.scrollIntoView());
