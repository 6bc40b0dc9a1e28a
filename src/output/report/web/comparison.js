// Shows one trace of a comparison at a time.

const gridsByTrace = await unpack("data").json();

function showTrace() {
  const chosen = Number(address.get("trace")) in gridsByTrace ? Number(address.get("trace")) : 0;
  all(".entry").forEach((entry, index) => (entry.hidden = index !== chosen));
  all(".intervals a").forEach((name, index) => name.setAttribute("aria-current", index === chosen));
  all(".entry .grids")[chosen]?.replaceChildren(...gridsByTrace[chosen].map((grid) => Grid.of(grid, grid.key).node));
}

placePictures();
addEventListener("hashchange", showTrace);
showTrace();
document.body.dataset.ready = "yes";
