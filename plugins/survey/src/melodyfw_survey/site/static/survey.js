// Joins the parts of a page. Every word that these scripts show comes from a data- attribute.

import { saveDraft, setUpForms } from "./forms.js";
import { setUpPlayers } from "./players.js";
import { setUpSharing } from "./sharing.js";

history.scrollRestoration = "manual"; // each page comes by a reload, and opens at its top

const answers = document.querySelector("form[action=answer]");

// Focus stays where it is. If it moved to an answer, a Space meant for Play would tick that.
function openQuestions() {
  if (answers.elements.heard.value === "yes") return;
  answers.elements.heard.value = "yes";
  answers.querySelector(".all").disabled = false;
  const hint = document.querySelector(".hint");
  hint.textContent = hint.dataset.unlocked;
  saveDraft(answers);
}

setUpForms();
setUpPlayers(openQuestions);
setUpSharing();
