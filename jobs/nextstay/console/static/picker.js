// A list of values, chosen from the server's suggestions by mouse or keyboard. Text that matches none is kept as typed.

export function setUpPicker(picker, onChange) {
  const input = picker.querySelector("[role=combobox]");
  const menu = picker.querySelector("[role=listbox]");
  const chips = picker.querySelector("ul");
  let options = [];
  let active = -1;
  let loading = Promise.resolve();

  const chosen = () => [...chips.querySelectorAll("[type=hidden]")].map((each) => each.value);

  function show(found) {
    options = found;
    menu.replaceChildren(...options.map(([, label], number) => {
      const option = Object.assign(document.createElement("div"), { id: `${menu.id}-${number}`, textContent: label });
      option.setAttribute("role", "option");
      option.addEventListener("click", () => add(...options[number]));
      return option;
    }));
    menu.hidden = !options.length;
    input.setAttribute("aria-expanded", !menu.hidden);
    activate(input.value.trim() && options.length ? 0 : -1);
  }

  function activate(number) {
    active = number;
    [...menu.children].forEach((option, position) => option.setAttribute("aria-selected", position === number));
    input.setAttribute("aria-activedescendant", menu.children[number]?.id ?? "");
    menu.children[number]?.scrollIntoView({ block: "nearest" });
  }

  async function suggest() {
    const typed = input.value;
    const response = await fetch(`${input.dataset.choices}?${new URLSearchParams({ q: typed })}`).catch(() => null);
    const found = response?.ok ? await response.json() : [];
    if (typed === input.value && document.activeElement === input) {
      show(found.filter(([value]) => !chosen().includes(value)));
    }
  }

  function add(value, label = value) {
    if (value && !chosen().includes(value)) {
      const chip = picker.querySelector("template").content.firstElementChild.cloneNode(true);
      chip.querySelector("input").value = value;
      chip.querySelector("span").textContent = label;
      chip.querySelector("button").setAttribute("aria-label", `Remove ${label}`);
      chips.append(chip);
      onChange();
    }
    input.value = "";
    show([]);
  }

  // On leaving the field, a suggestion counts only if it is the only one, or just what was typed.
  function addTyped() {
    const typed = input.value.trim();
    const same = options.find((pair) => pair.some((text) => text.toLowerCase() === typed.toLowerCase()));
    add(...(typed && (same ?? (options.length === 1 && options[0])) || [typed]));
  }

  for (const type of ["input", "click"]) input.addEventListener(type, () => { loading = suggest(); });
  input.addEventListener("blur", addTyped);
  menu.addEventListener("mousedown", (event) => event.preventDefault());  // The input keeps the focus.
  input.addEventListener("keydown", async (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (event.key === "Escape") show([]);
    if (step && menu.hidden) await suggest();
    if (step && options.length) activate((Math.max(active, step > 0 ? -1 : 0) + step + options.length) % options.length);
    if (event.key === "Enter") {
      await loading;
      if (active < 0) addTyped();
      else add(...options[active]);
    }
  });
}
