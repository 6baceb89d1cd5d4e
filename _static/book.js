// A figure opens at full size on a tap, since a phone shrinks its text.
document.addEventListener("DOMContentLoaded", () => {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  dialog.innerHTML = '<button type="button">Close</button><div tabindex="0"><img alt=""></div>';
  dialog.addEventListener("click", () => dialog.close());
  document.body.append(dialog);

  for (const picture of document.querySelectorAll("article img")) {
    const button = document.createElement("button");
    button.type = "button";
    button.className = "enlarge";
    button.title = "Enlarge";
    picture.replaceWith(button);
    button.append(picture);
    button.addEventListener("click", () => {
      Object.assign(dialog.querySelector("img"), { src: picture.src, alt: picture.alt });
      dialog.showModal();
    });
  }
});
