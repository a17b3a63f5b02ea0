import type { State } from '../live/view.js';
import { VARIANTS } from '../topology.js';
import { Chart } from './chart.js';
import { ask, find, read, redraw } from './dom.js';
import { PANELS } from './panels.js';
import { Requests } from './requests.js';
import { score } from './score.js';
import { verdict } from './verdict.js';

const POLL_MS = 500;

const SYMPTOM = {
  outage: 'answers 503 to everything',
  overload: 'can do only 8 requests a second',
  quota: 'answers 429 beyond 10 requests a second',
};

const buttons = Array.from(document.querySelectorAll<HTMLButtonElement>('button[data-fault]'));
const charts = PANELS.map((panel) => new Chart(find('#charts'), panel));
const requests = new Requests(complain);
let current: State | undefined;

function complain(error: Error): void {
  find('#problem').textContent = error.message;
}

function setStatus(health: 'healthy' | 'broken' | 'gone', words: string): void {
  document.body.dataset.health = health;
  if (find('#status').textContent !== words) find('#status').textContent = words;
  for (const button of buttons) button.disabled = health !== 'healthy';
}

async function show(state: State): Promise<void> {
  current = state;
  const { episode, nowSeconds, perSecond } = state;
  const secondsLeft = Math.ceil((episode?.toSeconds ?? 0) - nowSeconds);
  if (episode && secondsLeft > 0) setStatus('broken', `${SYMPTOM[episode.kind]}, for ${secondsLeft} s more`);
  else setStatus('healthy', episode ? 'is healthy again' : 'is healthy. Break it with a button.');
  find('#rate').textContent = `${perSecond} users/s`;

  for (const chart of charts) chart.show(state);
  redraw(find('#score'), episode, () => score(episode));
  find('#aftermath').hidden = !episode;
  if (!episode) return;

  const fault = `${Math.round(episode.toSeconds - episode.fromSeconds)} s ${episode.kind}`;
  find('#last-fault').textContent = fault;
  for (const variant of VARIANTS) {
    const account = episode[variant];
    const card = `#verdicts .${variant}`;
    redraw(find(`${card} .body`), account.reportText, () => verdict(account));
    redraw(find(`${card} pre`), account.reportText, () => [new Text(account.reportText)]);
    find(`${card} .worst`).hidden = account.worst.length === 0;
  }
  await requests.show(episode);
}

for (const button of buttons) {
  button.addEventListener('click', () => {
    find('#problem').textContent = '';
    const fault = { kind: button.dataset.fault, durationMs: 1000 * Number(find<HTMLSelectElement>('#seconds').value) };
    const headers = { 'content-type': 'application/json' };
    ask('/fault', { method: 'PUT', headers, body: JSON.stringify(fault) }).catch(complain);
  });
}

for (const variant of VARIANTS) {
  find(`#verdicts .${variant} .worst`).addEventListener('click', () => {
    const index = current?.episode?.[variant].worst[0];
    if (index !== undefined) requests.pick(index);
  });
}

async function poll(): Promise<void> {
  const state = await read<State>('/state');
  if (state) await show(state);
  else setStatus('gone', 'has stopped with the demo. Run npm start for a new page.');
}

const keepPolling = (): void => void poll().finally(() => setTimeout(keepPolling, POLL_MS));
keepPolling();
