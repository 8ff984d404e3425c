// Adds dropped files, a list of the chosen files and upload progress to a form that works without them.
const form = document.getElementById("submit");
const input = form.elements.file;
const problems = document.getElementById("problems");
const sending = document.getElementById("sending");
const button = form.querySelector("button.primary");
const MB = 1024 ** 2;
let chosen = [];
// The values that each chosen submission.json offers, and those that the form has taken from them.
const offers = new WeakMap();
const taken = new Map();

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
  fill();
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
  fresh.filter((file) => file.name.endsWith(".json") && file.size <= MB).forEach(readOffer);
}

async function readOffer(file) {
  const body = new FormData();
  body.append("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
  body.append("file", file);
  // If this fails, the server fills the same fields when the form is sent.
  const values = await fetch(form.dataset.fill, { method: "POST", body }).then((reply) => reply.json()).catch(() => ({}));
  offers.set(file, values);
  fill();
}

// What was typed stands. The rest of the form follows the files that are chosen now.
function fill() {
  for (const [field, value] of taken) if (field.value === value) field.value = "";
  taken.clear();
  for (const [name, value] of chosen.flatMap((file) => Object.entries(offers.get(file) ?? {}))) {
    const field = form.elements[name];
    if (!field || field.value) continue;
    field.value = value;
    taken.set(field, field.value);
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
document.addEventListener("files-dropped", ({ detail }) => add(detail));
// These were chosen before this script ran.
add([...input.files]);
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
