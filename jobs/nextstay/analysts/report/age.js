// A stored page cannot learn that nights have stopped, so it judges its own age whenever it is read.
(function () {
  const verdict = document.getElementById("verdict");
  if (!verdict.dataset.published) return;

  function judge() {
    const hours = (Date.now() - Date.parse(verdict.dataset.published)) / 3600000;
    if (hours <= Number(verdict.dataset.maxAgeHours)) return;
    const age = hours < 72 ? `${Math.floor(hours)} hours` : `${Math.floor(hours / 24)} days`;
    if (!verdict.classList.contains("bad")) {
      verdict.className = "bad";
      verdict.querySelector("h2").textContent = "The lists are out of date";
      document.getElementById("advice").textContent =
        "Either nights have stopped, or this is an old copy of the page. The command nextstay status tells which.";
    }
    const note = document.getElementById("age");
    note.textContent = `This night was published ${age} ago.`;
    note.hidden = false;
  }

  judge();
  setInterval(judge, 60000);
})();
