// The Play buttons. They offer no way to skip ahead.

const DOUBLE_TAP_MS = 500;
const LATEST_START_SECONDS = 0.5;

const problem = document.getElementById("sound-problem");

export function stopSound() {
  for (const audio of document.querySelectorAll("audio")) audio.pause();
}

// A phone's lock screen can skip ahead, which is not listening.
function wasPlayedWhole(audio) {
  return audio.played.length === 1 && audio.played.start(0) < LATEST_START_SECONDS;
}

function setUpPlayer(player, onHeard) {
  const button = player.querySelector("button");
  const bar = player.querySelector("progress");
  const audio = player.querySelector("audio");
  let lastTap = -Infinity;

  function show(state) {
    button.textContent = button.dataset[state];
  }

  function fail() {
    audio.pause();
    show("play");
    problem.textContent = problem.dataset.noSound;
    problem.scrollIntoView({ block: "nearest" });
  }

  function play() {
    problem.textContent = "";
    if (audio.error) audio.load();
    audio.currentTime = 0;
    audio.play().catch((error) => {
      if (error.name !== "AbortError") fail(); // an abort is the listener's own Stop
    });
  }

  button.addEventListener("click", (event) => {
    if (event.timeStamp - lastTap < DOUBLE_TAP_MS) return;
    lastTap = event.timeStamp;
    const wasPlaying = !audio.paused;
    stopSound();
    if (!wasPlaying) play();
  });
  audio.addEventListener("waiting", () => show(audio.paused ? "play" : "loading"));
  audio.addEventListener("playing", () => show("stop"));
  audio.addEventListener("pause", () => show("play"));
  audio.addEventListener("error", fail);
  audio.addEventListener("timeupdate", () => {
    bar.value = audio.currentTime / audio.duration || 0;
  });
  audio.addEventListener("ended", () => {
    if (wasPlayedWhole(audio)) onHeard();
  });
}

// Calls `onAllHeard` when every melody on the page has been played to its end.
export function setUpPlayers(onAllHeard) {
  const players = document.querySelectorAll(".player");
  const unheard = new Set(players);
  for (const player of players) {
    setUpPlayer(player, () => {
      unheard.delete(player);
      if (unheard.size === 0) onAllHeard();
    });
  }
}
