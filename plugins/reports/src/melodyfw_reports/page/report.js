"use strict";
let audio, stopPlaying = () => {};

function sound(note, origin, output) {
  const tone = new OscillatorNode(audio, { type: "triangle", frequency: 440 * 2 ** ((note.pitch - 69) / 12) });
  const level = new GainNode(audio, { gain: 0 }), start = origin + note.start, end = start + note.length;
  level.gain.setTargetAtTime(0.3, start, 0.005);
  level.gain.setTargetAtTime(0, end - Math.min(0.05, note.length / 4), 0.015);
  tone.connect(level).connect(output);
  tone.start(start);
  tone.stop(end + 0.1);
}

for (const card of document.querySelectorAll(".melody")) {
  const notes = JSON.parse(card.dataset.notes);
  const [button, score, why] = ["button", ".sheet", ".why"].map(name => card.querySelector(name));
  const cursor = score.appendChild(Object.assign(document.createElement("div"), { className: "cursor" }));
  const heads = notes.map(note => note.heads.map(id => score.querySelector("#" + CSS.escape(id))).filter(Boolean));
  let current = 0;

  const point = place => {
    current = Math.max(0, Math.min(place, notes.length - 1));
    if (!heads[current].length) return;
    const head = heads[current][0].getBoundingClientRect(), frame = score.getBoundingClientRect();
    const left = head.left - frame.left + score.scrollLeft;
    cursor.style.cssText = `left:${left - 4}px;top:${head.top - frame.top - 6}px;width:${head.width + 8}px;height:${head.height + 12}px`;
    if (head.left < frame.left || head.right > frame.right) score.scrollLeft = left - 30;
  };
  const explain = place => {
    point(place);
    why.textContent = notes[current].lines.join("\n");
  };

  heads.forEach((some, place) => some.forEach(head => {
    head.classList.toggle("copied", notes[place].copied);
    head.addEventListener("pointerover", () => explain(place));
  }));
  score.addEventListener("focus", () => explain(current));
  score.addEventListener("keydown", event => {
    const place = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: notes.length }[event.key];
    if (place === undefined) return;
    event.preventDefault();
    explain(place);
  });

  button.addEventListener("click", () => {
    const wasPlaying = button.textContent === "Stop";
    stopPlaying();
    if (wasPlaying) return;
    audio ??= new AudioContext();
    const output = new GainNode(audio), origin = audio.currentTime + 0.1, last = notes.at(-1);
    output.connect(audio.destination);
    notes.forEach(note => sound(note, origin, output));
    const timer = setInterval(() => {
      const time = audio.currentTime - origin;
      point(notes.findLastIndex(note => note.start <= time));
      if (time > last.start + last.length + 0.1) stopPlaying();
    }, 25);
    button.textContent = "Stop";
    stopPlaying = () => {
      clearInterval(timer);
      output.disconnect();
      button.textContent = "Play";
    };
  });
}
