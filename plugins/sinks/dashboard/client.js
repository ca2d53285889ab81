// Calls the HTTP API, and asks for the token when it is needed.
"use strict";

const PATIENCE_MS = 5000;

/** A link may carry the token after "#", which browsers never send. It leaves the address at once. */
function takeTokenFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.token = token;
  history.replaceState(null, "", location.pathname);
}

/** Open a dialog, and return whether it was closed with its "yes" button. */
function ask(dialog) {
  if (!dialog.open) {
    dialog.returnValue = "";
    dialog.showModal();
  }
  return new Promise((done) => dialog.addEventListener("close", () => done(dialog.returnValue === "yes"), { once: true }));
}

async function askForToken() {
  byId("refused").hidden = !sessionStorage.token;
  sessionStorage.removeItem("token");
  byId("token").value = "";
  const given = await ask(byId("unlock"));
  if (given) sessionStorage.token = byId("token").value.trim();
  return given;
}

/** Return the API's answer, or throw an error whose message is fit to show. */
async function call(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const request = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) };
  const response = await fetch(`api/${path}`, request).catch(() => null);
  if (response?.status === 401) {
    if (await askForToken()) return call(path, method, body);
    throw new Error("This needs the token.");
  }
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("Steadyhand does not answer.");
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

takeTokenFromLink();
addEventListener("hashchange", takeTokenFromLink);
