// The planner's form is never swapped, so that typing is never disturbed. This keeps it in step instead.

const question = document.getElementById("question");
const count = document.getElementById("id_count");
const chips = question.querySelectorAll("[name=usual_count]");

function pressChip() {
  const number = Number(count.value.replace(/\D/g, ""));
  for (const chip of chips) {
    chip.setAttribute("aria-pressed", chip.value ? Number(chip.value) === number : number >= 1000);
  }
}

for (const chip of chips) {
  chip.type = "button";
  chip.removeAttribute("name");
  chip.addEventListener("click", () => {
    count.value = chip.value;
    if (chip.value) {
      count.dispatchEvent(new Event("input", { bubbles: true }));
    } else {
      // "1,000+" asks for the number.
      for (const other of chips) other.setAttribute("aria-pressed", other === chip);
      count.focus();
    }
  });
}
count.addEventListener("input", pressChip);
pressChip();

// Each error that the answer lists also shows at its field.
document.getElementById("answer").addEventListener("htmx:afterSwap", ({ currentTarget: answer }) => {
  for (const slot of question.querySelectorAll(".error")) {
    const field = document.getElementById(slot.id.replace(/_error$/, ""));
    slot.textContent = answer.querySelector(`[data-error-of="${field.id}"]`)?.textContent ?? "";
    field.ariaInvalid = slot.textContent ? "true" : null;
    if (slot.textContent) field.closest("details")?.setAttribute("open", "");
  }
});
