// Catches dropped files from the moment that the page shows, and hands them to submit.js once that has run.
// It is a blocking script: a drop that nothing catches makes the browser leave the page for the file.
{
  const ready = new Promise((resume) => document.addEventListener("DOMContentLoaded", resume));
  const showDragging = (is) => document.documentElement.classList.toggle("dragging", is);

  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    showDragging(true);
  });
  document.addEventListener("dragleave", () => showDragging(false));
  document.addEventListener("drop", (event) => {
    showDragging(false);
    const detail = [...event.dataTransfer.files];
    if (!detail.length) return;
    event.preventDefault();
    ready.then(() => document.dispatchEvent(new CustomEvent("files-dropped", { detail })));
  });
}
