// The report's behaviour: the chart's cursor, the filter, and live updates. The page reads well without it.
const REACH = 24;
const cursors = new WeakMap();

/** The chart's attempts as `[id, x, y]`, and which of them the cursor is on. */
function cursorOf(chart) {
  if (!cursors.has(chart)) cursors.set(chart, { places: JSON.parse(chart.dataset.places), index: -1 });
  return cursors.get(chart);
}

function point(chart, index) {
  const cursor = cursorOf(chart);
  const [id, x = -99, y = -99] = cursor.places[index] ?? [];
  cursor.index = index;
  chart.querySelector('.cursor').setAttribute('transform', `translate(${x} ${y})`);
  chart.classList.toggle('pointing', Boolean(id));
  const tip = chart.parentElement.querySelector('.tip');
  const entry = id && document.getElementById(id);
  const parts = entry
    ? [entry.dataset.place, ...[...entry.querySelector('summary').children].map((part) => part.textContent)]
    : [];
  tip.textContent = parts.filter(Boolean).join(' · ');
  const scale = chart.clientWidth / chart.viewBox.baseVal.width;
  tip.style.left = `${Math.max(0, Math.min(x * scale - tip.offsetWidth / 2, chart.clientWidth - tip.offsetWidth))}px`;
  tip.style.top = `${y * scale + 16}px`;
}

function pointNear(chart, event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(chart.getScreenCTM().inverse());
  const distances = cursorOf(chart).places.map((place) => Math.hypot(place[1] - x, place[2] - y));
  point(chart, distances.indexOf(distances.reduce((a, b) => Math.min(a, b), REACH)));
}

function reveal(id) {
  const entry = document.getElementById(id);
  if (!(entry instanceof HTMLDetailsElement)) return;
  entry.open = true;
  entry.hidden = false;
  entry.closest('section').hidden = false;
  entry.querySelector('summary').focus({ preventScroll: true });
  entry.scrollIntoView();
}

function openPointed(chart) {
  const { places, index } = cursorOf(chart);
  if (places[index]) reveal(places[index][0]);
}

function filter() {
  const text = document.getElementById('search')?.value.toLowerCase() ?? '';
  const keptOnly = document.getElementById('kept-only')?.checked;
  for (const section of document.querySelectorAll('section.entries')) {
    const entries = [...section.querySelectorAll('details')];
    for (const entry of entries) {
      entry.hidden =
        (keptOnly && !entry.classList.contains('kept')) ||
        (text !== '' && !entry.textContent.toLowerCase().includes(text));
    }
    section.hidden = entries.every((entry) => entry.hidden);
  }
}

function onChart(type, act) {
  document.addEventListener(type, (event) => {
    const chart = event.target.closest?.('.chart');
    if (chart) act(chart, event);
  });
}

onChart('pointermove', pointNear);
onChart('pointerout', (chart, event) => chart.contains(event.relatedTarget) || point(chart, -1));
onChart('focusout', (chart) => point(chart, -1));
onChart('click', (chart, event) => {
  pointNear(chart, event);
  openPointed(chart);
});
onChart('keydown', (chart, event) => {
  const { places, index } = cursorOf(chart);
  const last = places.length - 1;
  const to = {
    ArrowRight: Math.min(index + 1, last),
    ArrowLeft: index < 0 ? last : Math.max(index - 1, 0),
    Home: 0,
    End: last,
    Escape: -1,
  }[event.key];
  if (event.key === 'Enter') openPointed(chart);
  else if (to === undefined) return;
  else point(chart, to);
  event.preventDefault();
});
document.addEventListener('input', filter);
window.addEventListener('hashchange', () => reveal(location.hash.slice(1)));
reveal(location.hash.slice(1));

/** Swaps in the newer page, keeping what the reader has opened, typed and focused. */
async function update() {
  const main = document.querySelector('main');
  if ((await (await fetch('/version')).text()) === main.dataset.version) return;
  const next = new DOMParser().parseFromString(await (await fetch('/')).text(), 'text/html').querySelector('main');
  if (!next) return;
  const focused = document.activeElement;
  const open = [...main.querySelectorAll('details[open]')].map((entry) => entry.id);
  const filters = main.querySelector('.filters');
  main.replaceWith(next);
  if (filters) next.querySelector('.filters')?.replaceWith(filters);
  for (const id of open) document.getElementById(id)?.setAttribute('open', '');
  filter();
  const again = document.getElementById(focused.closest('[id]')?.id);
  (again?.querySelector('summary') ?? again)?.focus({ preventScroll: true });
}

async function follow() {
  const reached = await update().then(
    () => true,
    () => false,
  );
  document.getElementById('live').textContent = reached ? 'Live.' : 'No longer live: the server has stopped.';
  setTimeout(follow, 2000);
}

if (document.querySelector('main').dataset.version) void follow();
