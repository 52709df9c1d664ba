// Shows the report's data. Everything from the checked program goes in through textContent;
// the diagrams are the one piece of markup, and Embee escaped their text.
'use strict';

/**
 * @typedef {[file: number, line: number, column: number, endLine: number, endColumn: number]} Mark
 * @typedef {{verdict: string, title: string, message: string, rows: string[][], marks: Mark[]}} Finding
 * @typedef {{name: string, type: string, fields: string[][]}} Shown
 * @typedef {{file: string, verdict: string, origin: string, ms: number[], findings: Finding[], svg?: string, nodes?: Shown[]}} Dump
 * @typedef {{id: number, name: string, lines: string[]}} SourceFile
 * @typedef {{spec: string, verdict: string, totals: string, notes: string[], files: SourceFile[], captureMs: number}} Run
 */

(() => {
  const PHASES = ['read', 'map', 'check'];
  const SEVERITY = ['conforms', 'undecided', 'violation', 'error'];
  const STRIP_HEIGHT = 14;
  const SMALLEST_ZOOM = 0.7;

  /** @param {string} id */
  const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

  /** @type {{dumps: Dump[], run: Run}} */
  const { dumps, run } = JSON.parse(byId('data').textContent ?? '');
  const canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
  let current = 0;

  /** @param {string} tag @param {string} className @param {...(string | Node)} children */
  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  /** A heading is shown once for a run of rows. @param {string[][]} rows */
  function table(rows) {
    const heading = (/** @type {number} */ index) => (rows[index][0] === rows[index - 1]?.[0] ? '' : rows[index][0]);
    const row = (/** @type {string[]} */ cells, /** @type {number} */ index) =>
      element('tr', '', element('th', '', heading(index)), element('td', '', cells[1]));
    return element('table', '', ...rows.map(row));
  }

  /** @param {string} id @param {string} verdict */
  function badge(id, verdict) {
    Object.assign(byId(id), { className: `badge ${verdict}`, textContent: verdict });
  }

  /** @param {number} ms */
  const duration = (ms) => (ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${Number(ms.toPrecision(3))} ms`);

  /** @param {Dump} dump */
  const totalMs = (dump) => dump.ms[0] + dump.ms[1] + dump.ms[2];

  function showRun() {
    document.title = `${run.verdict}: ${run.spec}`;
    badge('run-verdict', run.verdict);
    byId('run-spec').textContent = run.spec;
    byId('run-totals').textContent = run.totals + (run.captureMs > 0 ? `; captured in ${duration(run.captureMs)}` : '');
    byId('run-notes').append(...run.notes.map((note) => element('li', '', note)));
    PHASES.forEach((phase, index) => {
      const total = dumps.reduce((sum, dump) => sum + dump.ms[index], 0);
      document.querySelector(`.key.${phase}`)?.append(`${phase} ${duration(total)}`);
    });
  }

  /** Where dumps outnumber pixels, a column shows its slowest dump and its worst verdict. */
  function columns() {
    const count = Math.min(dumps.length, Math.floor(canvas.clientWidth / 2));
    return Array.from({ length: count }, (_, column) => {
      const [first, end] = [column, column + 1].map((edge) => Math.floor((edge * dumps.length) / count));
      let [slowest, worst] = [first, first];
      for (let index = first; index < end; index++) {
        if (totalMs(dumps[index]) > totalMs(dumps[slowest])) slowest = index;
        if (SEVERITY.indexOf(dumps[index].verdict) > SEVERITY.indexOf(dumps[worst].verdict)) worst = index;
      }
      return { first, end, slowest, worst };
    });
  }

  /** @param {number} count */
  const columnWidth = (count) => Math.min(48, canvas.clientWidth / count);

  function drawTimeline() {
    const ratio = window.devicePixelRatio;
    Object.assign(canvas, { width: canvas.clientWidth * ratio, height: canvas.clientHeight * ratio });
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    context.scale(ratio, ratio);
    const style = getComputedStyle(canvas);
    const colors = new Map([...PHASES, ...SEVERITY, 'ink'].map((name) => [name, style.getPropertyValue(`--${name}`)]));
    const color = (/** @type {string} */ name) => colors.get(name) ?? '';
    const shown = columns();
    const width = columnWidth(shown.length);
    const barWidth = width > 5 ? width - 2 : Math.ceil(width);
    const floor = canvas.clientHeight - STRIP_HEIGHT - 4;
    const longest = Math.max(0.001, ...shown.map(({ slowest }) => totalMs(dumps[slowest])));
    byId('scale').textContent = `the tallest bar is ${duration(longest)}`;
    shown.forEach(({ slowest, worst }, column) => {
      let top = floor;
      PHASES.forEach((phase, index) => {
        const height = (dumps[slowest].ms[index] / longest) * (floor - 3);
        top -= height;
        context.fillStyle = color(phase);
        context.fillRect(column * width + 1, top, barWidth, height);
      });
      context.fillStyle = color(dumps[worst].verdict);
      context.fillRect(column * width + 1, floor + 2, barWidth, STRIP_HEIGHT);
    });
    context.strokeStyle = color('ink');
    const chosen = shown.findIndex(({ first, end }) => first <= current && current < end);
    context.strokeRect(chosen * width + 0.5, 0.5, barWidth + 1, canvas.clientHeight - 1);
  }

  /** @param {Finding[]} findings */
  function showSource(findings) {
    const marks = findings.flatMap((finding) => finding.marks);
    // A finding's last mark is its whole failing part; the others are what is at fault in it.
    const underlined = findings.flatMap((finding) => finding.marks.slice(0, Math.max(1, finding.marks.length - 1)));
    const source = byId('source');
    source.replaceChildren();
    for (const file of run.files) {
      source.append(element('h2', '', file.name));
      file.lines.forEach((text, index) => {
        const number = index + 1;
        const isHere = (/** @type {Mark} */ mark) => mark[0] === file.id && mark[1] <= number && number <= mark[3];
        const line = element('div', marks.some(isHere) ? 'line failing' : 'line', ...pieces(text, number, underlined.filter(isHere)));
        line.dataset.number = String(number);
        source.append(line);
      });
    }
    const failing = source.querySelector('.failing');
    if (failing instanceof HTMLElement) source.scrollTop = failing.offsetTop - source.clientHeight / 2;
  }

  /** @param {string} text @param {number} number @param {Mark[]} marks */
  function pieces(text, number, marks) {
    const letters = [...text];
    const spans = marks.map(([, line, column, endLine, endColumn]) => [
      line < number ? Math.max(0, text.search(/\S/)) : column - 1,
      endLine > number ? letters.length : endColumn - 1,
    ]);
    const cuts = [...new Set([0, letters.length, ...spans.flat()])].sort((a, b) => a - b);
    return cuts.slice(1).map((end, index) => {
      const piece = letters.slice(cuts[index], end).join('');
      return spans.some(([from, to]) => from < end && end <= to) ? element('mark', '', piece) : piece;
    });
  }

  /** @param {Dump} dump */
  function showDiagram(dump) {
    const frame = byId('diagram');
    byId('object').replaceChildren();
    if (dump.svg === undefined) {
      frame.replaceChildren(element('p', '', dump.verdict === 'error' ? 'Nothing to draw.' : 'Not drawn, to keep this file small. "embee show" draws any dump.'));
      return;
    }
    frame.innerHTML = dump.svg;
    const svg = /** @type {SVGSVGElement} */ (frame.querySelector('svg'));
    const width = Number(svg.getAttribute('width'));
    svg.style.width = `${width * Math.min(1, Math.max(SMALLEST_ZOOM, frame.clientWidth / width))}px`;
    svg.style.height = 'auto';
    const focus = frame.querySelector('.edge.fault.changed') ?? frame.querySelector('.fault') ?? frame.querySelector('.changed');
    if (focus) {
      const [inner, outer] = [focus, frame].map((part) => part.getBoundingClientRect());
      frame.scrollBy(inner.right - outer.left - outer.width * 0.8, inner.bottom - outer.top - outer.height * 0.8);
    }
  }

  /** @param {Event} event */
  function showObject(event) {
    const node = event.target instanceof Element ? event.target.closest('[data-node]') : null;
    const shown = node && dumps[current].nodes?.[Number(node.getAttribute('data-node'))];
    if (!shown) return;
    document.querySelector('.chosen')?.classList.remove('chosen');
    node.classList.add('chosen');
    byId('object').replaceChildren(element('h3', '', shown.name, ' ', element('code', '', shown.type)), table(shown.fields));
  }

  /** The nearest dump in that direction that does not conform, or -1. @param {number} step */
  function failure(step) {
    let index = current + step;
    while (dumps[index]?.verdict === 'conforms') index += step;
    return dumps[index] ? index : -1;
  }

  /** @type {Record<string, () => number>} */
  const BUTTONS = {
    previous: () => current - 1,
    next: () => current + 1,
    'previous-failure': () => failure(-1),
    'next-failure': () => failure(1),
  };

  /** @type {Record<string, () => number>} */
  const KEYS = {
    ArrowLeft: BUTTONS.previous,
    ArrowRight: BUTTONS.next,
    p: BUTTONS['previous-failure'],
    n: BUTTONS['next-failure'],
    Home: () => 0,
    End: () => dumps.length - 1,
  };

  /** @param {number} index */
  function choose(index) {
    const dump = dumps[index];
    if (!dump) return;
    current = index;
    badge('dump-verdict', dump.verdict);
    byId('dump-file').textContent = dump.file;
    byId('dump-origin').textContent = `${index + 1} of ${dumps.length}: ${dump.origin}`;
    const card = (/** @type {Finding} */ finding) =>
      element('article', `finding ${finding.verdict}`, element('h3', '', finding.title), element('p', 'message', finding.message), table(finding.rows));
    byId('findings').replaceChildren(...dump.findings.map(card));
    Object.entries(BUTTONS).forEach(([id, target]) => byId(id).toggleAttribute('disabled', !dumps[target()]));
    showSource(dump.findings);
    showDiagram(dump);
    drawTimeline();
  }

  Object.entries(BUTTONS).forEach(([id, target]) => byId(id).addEventListener('click', () => choose(target())));
  document.addEventListener('keydown', (event) => {
    if (!Object.hasOwn(KEYS, event.key) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(KEYS[event.key]());
  });
  canvas.addEventListener('click', (event) => {
    const shown = columns();
    choose(shown[Math.floor(event.offsetX / columnWidth(shown.length))]?.worst ?? -1);
  });
  ['click', 'focusin'].forEach((type) => byId('diagram').addEventListener(type, showObject));
  window.addEventListener('resize', drawTimeline);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawTimeline);

  showRun();
  showSource([]);
  choose(Math.max(0, dumps.findIndex((dump) => dump.verdict !== 'conforms')));
})();
