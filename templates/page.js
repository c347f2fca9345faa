const search = document.getElementById("search");

function filter() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  let structs = 0;
  for (const section of document.querySelectorAll("section")) {
    section.hidden = true;
    for (const card of section.querySelectorAll("article")) {
      const text = `${section.dataset.terms} ${card.dataset.terms}`.toLowerCase();
      card.hidden = !terms.every((term) => text.includes(term));
      section.hidden &&= card.hidden;
      structs += !card.hidden && card.classList.contains("struct");
    }
  }
  document.getElementById("found").textContent =
    `${structs} struct${structs === 1 ? "" : "s"} shown.`;
}

search.addEventListener("input", filter);
// A link's target may be a card that the search hides.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")) {
    search.value = "";
    filter();
  }
});
search.value = new URLSearchParams(location.search).get("q") ?? "";
filter();
