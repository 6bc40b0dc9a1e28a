// Pictures, why one is empty, and the dialog that enlarges them.

const pictures = JSON.parse(byId("pictures").textContent);
const hasImage = (key) => Boolean(pictures[key]?.color);
const image = (jpeg, alt) => Object.assign(element("img"), { alt, loading: "lazy", src: `data:image/jpeg;base64,${jpeg}` });

function whyEmpty(key) {
  const { flat, missing } = pictures[key] ?? {};
  if (flat) return `Every pixel is ${flat.slice(0, 3).some(Boolean) ? `RGB ${flat.slice(0, 3).join(", ")}` : "black"}, with alpha ${flat[3]}`;
  return missing ?? "It is not among those that pictures were taken of";
}

function thumbnail(key, title) {
  if (!hasImage(key)) return element("div.picture.empty", whyEmpty(key));
  const { color, alpha, gain } = pictures[key];
  const marks = [gain > 1 && `brightened ${gain}×`, alpha && "has alpha"].filter(Boolean).join(", ");
  const node = element("button.picture", image(color, title), marks && element("span.badge", marks));
  node.title = "Enlarge";
  node.onclick = () => enlarge(key, title);
  return node;
}

const card = (key, title, href, ...lines) =>
  element("figure.card", thumbnail(key, title), element("figcaption", element("b", link(href, title)), lines.filter(Boolean).map((line) => element("span", line))));

function enlarge(key, title) {
  const { color, alpha, gain } = pictures[key];
  const viewer = byId("viewer");
  const stage = element("div.stage");
  const show = (jpeg, brightness) => {
    stage.replaceChildren(image(jpeg, title));
    stage.firstChild.style.filter = `brightness(${brightness})`;
  };
  const ways = [
    button(gain > 1 ? `Colour, brightened ${gain}×` : "Colour", () => show(color, 1)),
    gain > 1 ? button("As it is", () => show(color, 1 / gain)) : button("Brighter", () => show(color, 4)),
    alpha && button("Alpha", () => show(alpha, 1)),
  ];
  show(color, 1);
  viewer.replaceChildren(element("div.bar", element("h2", title), ways, button("Close", () => viewer.close())), stage);
  viewer.onclick = (event) => event.target === viewer && viewer.close();
  viewer.showModal();
}

/** Fills the places that the template has left for pictures. */
function placePictures() {
  for (const place of all("[data-picture]")) {
    const { picture, title, optional } = place.dataset;
    if (optional === undefined || hasImage(picture)) place.replaceWith(thumbnail(picture, title));
    else place.remove();
  }
  addEventListener("hashchange", () => byId("viewer").close());
}

