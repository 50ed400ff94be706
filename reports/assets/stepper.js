// @ts-check
// Shows one enactment at a time, and one of its steps. Without this script, all are shown.

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T[]}
 */
function all(parent, selector, type) {
  return [...parent.querySelectorAll(selector)].flatMap((it) => (it instanceof type ? [it] : []));
}

/** @param {HTMLElement} story */
function makeStepper(story) {
  const panels = all(story, ".steps > li", HTMLElement);
  const rows = all(story, ".row", SVGElement);
  const [slider] = all(story, "input", HTMLInputElement);
  const [back, next] = all(story, "button", HTMLButtonElement);
  const [counter] = all(story, "output", HTMLOutputElement);
  const [pane] = all(story, ".diagram .scroll", HTMLElement);
  const last = panels.length - 1;
  let current = 0;

  /** @param {number} step */
  function show(step) {
    current = Math.max(0, Math.min(last, step));
    panels.forEach((panel, at) => (panel.hidden = at !== current));
    rows.forEach((row, at) => {
      row.classList.toggle("current", at === current);
      row.classList.toggle("ahead", at > current);
    });
    slider.valueAsNumber = current + 1;
    counter.value = `${current + 1} of ${panels.length}`;
    // A button that was really disabled would drop the keyboard's focus.
    back.ariaDisabled = String(current === 0);
    next.ariaDisabled = String(current === last);
    const [row, view] = [rows[current], pane].map((it) => it.getBoundingClientRect());
    if (row.top < view.top || row.bottom > view.bottom) {
      pane.scrollTop += row.top - view.top - view.height / 2;
    }
  }

  back.addEventListener("click", () => show(current - 1));
  next.addEventListener("click", () => show(current + 1));
  slider.addEventListener("input", () => show(slider.valueAsNumber - 1));
  rows.forEach((row, at) => row.addEventListener("click", () => show(at)));
  story.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: last }[event.key];
    if (step !== undefined && !(event.altKey || event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      show(step);
    }
  });
  story.tabIndex = -1;
  story.classList.add("stepping");
  all(story, ".controls", HTMLElement)[0].hidden = false;
  // The step at which something was first lost is the one that a reader has come for.
  show(panels.findIndex((panel) => panel.querySelector(".loss, .badge.broken")));
}

const stories = all(document, ".story", HTMLElement);

/** @param {HTMLElement} chosen */
function choose(chosen) {
  stories.forEach((story) => (story.hidden = story !== chosen));
  for (const tab of all(document, ".tabs a", HTMLAnchorElement)) {
    tab.ariaCurrent = String(tab.hash === `#${chosen.id}`);
  }
}

function followAddress() {
  const named = stories.find((story) => `#${story.id}` === location.hash);
  if (named) {
    choose(named);
    named.scrollIntoView();
    named.focus({ preventScroll: true });
  }
}

stories.forEach(makeStepper);
stories.slice(0, 1).forEach(choose);
followAddress();
addEventListener("hashchange", followAddress);
