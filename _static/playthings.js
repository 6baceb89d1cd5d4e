// The playthings of thesisbook.display.playthings, which has worked out every state in advance.
document.addEventListener("DOMContentLoaded", () => {
  for (const form of document.querySelectorAll("form.plaything")) {
    const states = JSON.parse(form.querySelector("script").textContent);
    const controls = [...form.querySelectorAll("input")];
    const slots = form.querySelectorAll("[data-slot]");

    const show = () => {
      const values = controls.map((one) => (one.type === "checkbox" ? Number(one.checked) : one.value));
      states[values.join("")].forEach((text, position) => {
        // The style sheet colours a slot by its text.
        slots[position].dataset.slot = text;
        slots[position].textContent = text;
      });
    };

    form.addEventListener("input", show);
    // The controls take their first values only after this event.
    form.addEventListener("reset", () => setTimeout(show));
    form.addEventListener("submit", (event) => event.preventDefault());
    // A browser may restore the controls when the reader comes back.
    window.addEventListener("pageshow", show);
    show();
    form.hidden = false;
  }
});
