"use strict";

const refreshMilliseconds = 5000;

// A sign-in link carries its key in the fragment, which is never sent and so is never logged.
function signInFromLink() {
  const field = document.querySelector("#signin #key");
  const key = location.hash.match(/^#key=(.+)$/)?.[1];
  if (field && key) {
    history.replaceState(null, "", location.pathname + location.search);
    field.value = decodeURIComponent(key);
    field.form.submit();
  }
}

function refresh() {
  if (document.visibilityState === "visible") htmx.trigger(document.body, "tick");
}

function showSelection() {
  const button = document.getElementById("clear");
  if (!button) return;
  const ticked = document.querySelectorAll("#ticked [name=queue]:checked").length;
  button.disabled = ticked === 0;
  button.textContent = ticked ? `Clear ${ticked} selected…` : "Clear selected…";
}

function localiseTimes() {
  const format = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
  for (const time of document.querySelectorAll("time")) {
    time.title = time.dateTime;
    time.textContent = format.format(new Date(time.dateTime));
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.id === "tick-all") {
    for (const box of document.querySelectorAll("#ticked tr:not(.child) [name=queue]")) box.checked = target.checked;
  }
  showSelection();
});

document.addEventListener("keydown", (event) => {
  const search = document.querySelector("#search, #filter");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});

// A second click would publish, or create a key, twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  showSelection();
});

for (const failure of ["htmx:responseError", "htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(failure, () => (document.getElementById("stale").hidden = false));
}
document.addEventListener("htmx:afterSwap", () => {
  document.getElementById("stale").hidden = true;
  showSelection();
});

document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", signInFromLink);
setInterval(refresh, refreshMilliseconds);
signInFromLink();
localiseTimes();
