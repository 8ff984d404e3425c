// Keeps a submission's page fresh while its files are being verified.
const current = () => document.getElementById("submission");

for (let pause = 400; current().dataset.state === "waiting"; pause = Math.min(pause * 1.1, 3000)) {
  await new Promise((resume) => setTimeout(resume, pause));
  try {
    const response = await fetch(location.href);
    if (response.status === 404) location.reload();
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const fresh = page.getElementById("submission");
    if (fresh && !fresh.isEqualNode(current())) current().replaceWith(fresh);
    if (fresh) document.title = page.title;
  } catch {
    // The server is away for a moment; the work goes on without it.
  }
}
