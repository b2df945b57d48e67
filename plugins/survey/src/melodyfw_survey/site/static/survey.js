"use strict";

history.scrollRestoration = "manual"; // each page comes by a reload, and opens at its top

const answers = document.querySelector("form[action=answer]");
const players = [...document.querySelectorAll(".player")];
const heard = new Set();
let sending = Promise.resolve(); // one request at a time, so that none overtakes another

function send(form, address) {
  const body = new URLSearchParams(new FormData(form));
  const problem = form.querySelector(".problem");
  return (sending = sending.then(async () => {
    try {
      const response = await fetch(address, { method: "POST", body });
      // 409: the page is saved already, from another tab or by a request whose reply was lost.
      const saved = response.ok || response.status === 409;
      problem.textContent = saved ? "" : await response.text();
      return saved;
    } catch {
      problem.textContent = "The survey cannot be reached, so this is not saved yet. Please try again.";
      return false;
    }
  }));
}

for (const form of document.forms) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (await send(form, form.getAttribute("action"))) location.reload();
  });
}

let typing;
answers?.addEventListener("input", (event) => {
  clearTimeout(typing);
  if (event.target.type === "radio") send(answers, "draft");
  else typing = setTimeout(() => send(answers, "draft"), 400);
});

function openQuestions() {
  answers.elements.heard.value = "yes";
  for (const locked of answers.querySelectorAll("[disabled]")) locked.disabled = false;
  document.querySelector(".hint").textContent = "Play it again as often as you like.";
  answers.querySelector("[type=radio]").focus({ preventScroll: true });
  send(answers, "draft");
}

for (const player of players) {
  const [button, bar, audio] = player.children;
  const say = (word) => (button.firstChild.textContent = word);
  button.addEventListener("click", () => {
    const playing = !audio.paused;
    for (const other of players) other.lastElementChild.pause();
    if (playing) return;
    if (audio.error) audio.load();
    audio.currentTime = 0;
    audio.play().catch((error) => {
      if (error.name === "AbortError") return;
      say("Play");
      answers.querySelector(".problem").textContent = "The sound could not be played. Please try again.";
    });
  });
  audio.addEventListener("play", () => say("Stop"));
  audio.addEventListener("pause", () => say("Play"));
  audio.addEventListener("timeupdate", () => (bar.value = audio.currentTime / audio.duration || 0));
  audio.addEventListener("ended", () => {
    // A phone's lock screen can skip ahead, which is not listening.
    if (audio.played.length === 1 && audio.played.start(0) < 0.5) heard.add(player);
    if (answers.elements.heard.value === "yes") return;
    const next = players.find((one) => !heard.has(one));
    if (next) next.firstElementChild.focus();
    else openQuestions();
  });
}
