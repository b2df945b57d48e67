// Sends forms. A page is left only when the server has said that its answers are saved.

const SAVED = 204;
const TIMEOUT_MS = 30_000;
const TYPING_PAUSE_MS = 400;

const words = document.body.dataset;
let queue = Promise.resolve(); // one request at a time, so that none overtakes another

// Resolves to null if the request was saved, and otherwise to the problem's key and text.
async function post(address, body) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), TIMEOUT_MS);
  const unreachable = { key: "unreachable", text: words.unreachable };
  try {
    const response = await fetch(address, { method: "POST", body, signal: timeout.signal });
    if (response.status === SAVED) return null;
    const key = response.headers.get("Survey-Refusal");
    return key ? { key, text: await response.text() } : unreachable;
  } catch {
    return unreachable;
  } finally {
    clearTimeout(timer);
  }
}

function send(form, address, button) {
  const body = new URLSearchParams(new FormData(form));
  if (button?.name) body.set(button.name, button.value);
  queue = queue.then(() => post(address, body));
  return queue;
}

function showProblem(form, problem) {
  form.querySelector(":scope > .problem").textContent = problem?.text ?? "";
  for (const remedy of form.querySelectorAll("[data-remedies]")) {
    remedy.hidden = !remedy.dataset.remedies.split(" ").includes(problem?.key);
  }
}

function isBusy(form) {
  return form.classList.contains("sending");
}

// The buttons are not disabled, since that would take the keyboard's focus away.
function setBusy(form, busy) {
  form.classList.toggle("sending", busy);
  form.querySelector(".busy").textContent = busy ? words.saving : "";
  for (const button of form.querySelectorAll("button")) {
    button.setAttribute("aria-disabled", busy);
  }
}

// Puts the message beside the first question that lacks an answer. False if there is none.
function pointOutUnanswered(form) {
  form.querySelector(".unanswered")?.remove();
  const input = form.querySelector("input:invalid");
  if (!input) return false;
  const message = document.createElement("p");
  message.className = "problem unanswered";
  message.setAttribute("role", "alert");
  message.textContent = words.unanswered;
  const question = input.closest(".question");
  question.querySelector("legend").after(message);
  question.tabIndex = -1;
  question.focus({ preventScroll: true });
  question.scrollIntoView();
  return true;
}

async function submit(form, button) {
  if (isBusy(form) || pointOutUnanswered(form)) return;
  let problem = { key: "no_cookie", text: words.noCookie };
  if (navigator.cookieEnabled) {
    showProblem(form, null);
    setBusy(form, true);
    form.querySelector(".busy").scrollIntoView({ block: "nearest" });
    problem = await send(form, form.getAttribute("action"), button);
  }
  if (!problem) {
    location.reload();
    return;
  }
  setBusy(form, false);
  showProblem(form, problem);
  form.querySelector(":scope > .problem").scrollIntoView({ block: "center" });
}

export async function saveDraft(form) {
  const problem = await send(form, "draft");
  if (!isBusy(form)) showProblem(form, problem);
}

export function setUpForms() {
  for (const form of document.forms) {
    let typing;
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      clearTimeout(typing);
      submit(form, event.submitter);
    });
    // An answer that changed while its page was being sent would be lost.
    for (const type of ["click", "beforeinput"]) {
      form.addEventListener(type, (event) => {
        if (isBusy(form)) event.preventDefault();
      });
    }
    form.addEventListener("input", (event) => {
      clearTimeout(typing);
      event.target.closest(".question").querySelector(".unanswered")?.remove();
      if (event.target.type === "radio") saveDraft(form);
      else typing = setTimeout(() => saveDraft(form), TYPING_PAUSE_MS);
    });
  }
  for (const button of document.querySelectorAll(".reload")) {
    button.addEventListener("click", () => location.reload());
  }
}
