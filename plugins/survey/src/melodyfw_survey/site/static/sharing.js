// On a shared device, the cookie may be the last person's. So a page asks who is there, unless this
// tab was showing the same listener a moment ago. The tab remembers that in history.state, which
// outlasts a reload, but which a newly opened link does not have.

import { stopSound } from "./players.js";

const IDLE_MS = 5 * 60 * 1000;
const CHECK_EVERY_MS = 2000;
// A browser takes opening the address that it already shows for a reload. So the tab's address
// must differ from the link that was handed out.
const ADDRESS_IN_USE = "?in-use";

const listener = document.body.dataset.listener;
const page = document.getElementById("page");
const who = document.getElementById("who");
let lastActive = Date.now();

function remember() {
  history.replaceState({ listener, lastActive }, "", ADDRESS_IN_USE);
}

function isRecent(time) {
  return Date.now() - time < IDLE_MS;
}

function ask() {
  stopSound();
  history.replaceState(null, "");
  page.hidden = true;
  who.hidden = false;
  who.querySelector("h1").focus();
}

function carryOn() {
  lastActive = Date.now();
  remember();
  who.hidden = true;
  page.hidden = false;
  const isLocked = page.querySelector(".all:disabled");
  page.querySelector(isLocked ? ".player button" : "h1").focus({ preventScroll: true });
}

function checkForIdleness() {
  if (page.hidden) return;
  if (!isRecent(lastActive)) ask();
  else if (history.state?.lastActive !== lastActive) remember();
}

function noteActivity() {
  if (isRecent(lastActive)) lastActive = Date.now();
}

export function setUpSharing() {
  // Whoever agrees in this tab is the listener that its consent page names.
  document.querySelector("form[action=consent]")?.addEventListener("submit", () => {
    lastActive = Date.now();
    remember();
  });
  if (!who) return;

  const remembered = history.state;
  if (remembered?.listener === listener && isRecent(remembered.lastActive)) carryOn();
  else ask();

  document.getElementById("carry-on").addEventListener("click", carryOn);
  document.getElementById("sharing")?.addEventListener("click", ask);
  for (const type of ["pointerdown", "keydown", "input", "timeupdate"]) {
    page.addEventListener(type, noteActivity, { capture: true });
  }
  page.addEventListener("submit", checkForIdleness);
  setInterval(checkForIdleness, CHECK_EVERY_MS);
}
