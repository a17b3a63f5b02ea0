type Child = Node | string | false | undefined;

/** Strings become text nodes, never markup: span names and attributes come from outside. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== false && child !== undefined));
  return made;
}

export function find<Found extends HTMLElement>(selector: string): Found {
  const found = document.querySelector<Found>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

const drawn = new WeakMap<HTMLElement, string>();

/** Redraws only when `data` has changed, so that a poll does not close what is open or drop a selection. */
export function redraw(place: HTMLElement, data: unknown, draw: () => Node[]): void {
  const key = JSON.stringify(data);
  if (drawn.get(place) === key) return;
  drawn.set(place, key);
  place.replaceChildren(...draw());
}

export async function ask(path: string, init?: RequestInit): Promise<Response> {
  const response = await fetch(path, { ...init, signal: AbortSignal.timeout(10_000) });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Undefined when no whole answer came: the demo can stop between any two requests, or during one. */
export const read = <Answer>(path: string): Promise<Answer | undefined> =>
  ask(path)
    .then((response): Promise<Answer> => response.json())
    .catch(() => undefined);
