// Starts the page, and keeps the address, the view that is shown and the server in step.

import { addressOf, parseAddress, restore } from "./address.js";
import { GraphView } from "./graph/view.js";
import { ResultsView } from "./results/view.js";
import { watchServer } from "./server.js";
import { SoundView } from "./sound/view.js";
import { Status } from "./status.js";
import { TextView } from "./text/view.js";

const ADDRESS_INTERVAL_MS = 150; // Browsers refuse to change the address more than about ten times a second.

const views = [new TextView(), new SoundView(), new GraphView(), new ResultsView()];
const notice = new Status(document.getElementById("notice"));
const linkTo = (view) => document.querySelector(`nav a[data-view="${view.id}"]`);
let current, addressTimer;
let ready = false;

function showSection() {
  const wanted = parseAddress(location.hash).view;
  current = views.find((view) => view.id === wanted) ?? views[0];
  for (const view of views) {
    view.section.hidden = view !== current;
    linkTo(view).ariaCurrent = view === current ? "page" : null;
  }
  document.title = `${linkTo(current).textContent} · semcom`;
}

function followAddress() {
  showSection();
  if (!ready) return;
  const refused = restore(current.form, parseAddress(location.hash).settings, (name) => current.changed(name));
  if (refused.length) notice.fail(`The address has settings that cannot be used here: ${refused.join(", ")}.`);
  else notice.say();
  linkTo(current).hash = addressOf(current.id, current.form);
  current.refresh();
}

/** Each link in the navigation holds its view's latest address. */
function writeAddress() {
  clearTimeout(addressTimer);
  addressTimer = null;
  history.replaceState(null, "", linkTo(current).hash);
}

for (const view of views) {
  view.form.addEventListener("input", ({ target }) => {
    view.changed(target.name);
    linkTo(view).hash = addressOf(view.id, view.form);
    addressTimer ??= setTimeout(writeAddress, ADDRESS_INTERVAL_MS);
    if (!ready) return;
    notice.say();
    view.refresh();
  });
}

window.addEventListener("hashchange", followAddress);
showSection();
notice.wait("Connecting to the server…", "");
watchServer(
  (about) => {
    for (const view of views) view.setUp(about);
    if (addressTimer) writeAddress();
    ready = true;
    document.body.classList.remove("offline");
    followAddress();
  },
  (error) => {
    ready = false;
    document.body.classList.add("offline");
    notice.fail(`${error.message} The page keeps trying, and goes on by itself.`);
  },
);
