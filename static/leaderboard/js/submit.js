// Adds drag and drop, a list of the chosen files and upload progress to a form that works without them.
const form = document.getElementById("submit");
const input = form.elements.file;
const problems = document.getElementById("problems");
const sending = document.getElementById("sending");
const button = form.querySelector("button.primary");
const MB = 1024 ** 2;
let chosen = [...input.files];

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function complain(...sentences) {
  problems.replaceChildren(...sentences.map((textContent) => element("p", { className: "notice error", textContent })));
}

function choose(files) {
  chosen = files;
  const transfer = new DataTransfer();
  files.forEach((file) => transfer.items.add(file));
  input.files = transfer.files;
  document.getElementById("chosen").replaceChildren(...files.map(listed));
}

function listed(file) {
  const size = file.size < MB ? `${Math.ceil(file.size / 1024)} KB` : `${(file.size / MB).toFixed(1)} MB`;
  const remove = element("button", { type: "button", className: "link", textContent: "Remove" });
  remove.ariaLabel = `Remove ${file.name}`;
  remove.addEventListener("click", () => choose(chosen.filter((other) => other !== file)));
  const item = element("li");
  item.append(`${file.name} (${size})`, remove);
  return item;
}

function add(files) {
  const same = (a, b) => a.name === b.name && a.size === b.size && a.lastModified === b.lastModified;
  const fresh = files.filter((file) => !chosen.some((other) => same(file, other)));
  choose([...chosen, ...fresh]);
  fresh.filter((file) => file.name.endsWith(".json") && file.size <= MB).forEach(fillFrom);
}

async function fillFrom(file) {
  const body = new FormData();
  body.append("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.append("file", file);
  // If this fails, the server fills the same fields when the form is sent.
  const values = await fetch(form.dataset.fill, { method: "POST", body }).then((reply) => reply.json()).catch(() => ({}));
  for (const [name, value] of Object.entries(values)) {
    const field = form.elements[name];
    if (!field || field.value) continue;
    field.value = value;
    field.closest("details")?.setAttribute("open", "");
  }
}

function showProgress(share) {
  sending.querySelector("progress").value = share;
  sending.querySelector("output").value = `Uploading, ${Math.floor(share * 100)}%`;
}

function finish(request) {
  if (request.status === 200 && request.responseURL !== request.sentTo) return location.assign(request.responseURL);
  button.disabled = false;
  sending.hidden = true;
  // The page stays, so that the files need not be chosen again.
  const reasons = [...(request.response?.querySelectorAll(".notice.error") ?? [])].map((each) => each.textContent);
  complain(...(reasons.length ? reasons : [`The upload failed (${request.status || "no connection"}). Please try again.`]));
}

input.addEventListener("change", () => add([...input.files]));
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  form.classList.add("dragging");
});
document.addEventListener("dragleave", () => form.classList.remove("dragging"));
document.addEventListener("drop", (event) => {
  form.classList.remove("dragging");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  add([...event.dataTransfer.files]);
});
// The Back button restores the page as it was left, in mid-upload.
window.addEventListener("pageshow", () => {
  button.disabled = false;
  sending.hidden = true;
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const limit = Number(form.dataset.limitMb);
  if (limit && chosen.reduce((total, file) => total + file.size, 0) > limit * MB) {
    return complain(`The limit is ${limit} MB an upload. Compress the files with gzip, or send them a few at a time.`);
  }
  const request = Object.assign(new XMLHttpRequest(), { responseType: "document", sentTo: location.href.split("#")[0] });
  request.upload.addEventListener("progress", ({ loaded, total }) => showProgress(loaded / total));
  request.addEventListener("loadend", () => finish(request));
  request.open("POST", request.sentTo);
  request.send(new FormData(form));
  complain();
  showProgress(0);
  button.disabled = true;
  sending.hidden = false;
});
