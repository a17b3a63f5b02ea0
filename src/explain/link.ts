import type { Span } from './span.js';

const NONE = -1;

export interface LinkedTrace {
  readonly id: string;
  /** With no duplicates. */
  readonly spans: readonly Span[];
  /** The spans whose parent is not among them. */
  readonly roots: readonly Span[];
}

function cutCycles(parents: number[]): void {
  const reachedFrom = parents.map(() => NONE);
  for (let start = 0; start < parents.length; start++) {
    let at = start;
    while (at !== NONE && reachedFrom[at] === NONE) {
      reachedFrom[at] = start;
      at = parents[at] as number;
    }
    if (at !== NONE && reachedFrom[at] === start) parents[at] = NONE;
  }
}

/** Hangs each span under its parent. The links are kept in the spans, since a list for each would double the memory. */
export function link(id: string, all: readonly Span[]): LinkedTrace {
  const others = new Map<string | undefined, number>();
  // Zipkin's instrumentations give the two ends of a request one id.
  const servers = new Map<string | undefined, number>();
  const spans: Span[] = [];
  for (const span of all) {
    const seen = span.kind === 'server' ? servers : others;
    if (!seen.has(span.id)) seen.set(span.id, spans.push(span) - 1);
  }
  const parents = spans.map((span) => {
    const twin = span.kind === 'server' ? others.get(span.id) : undefined;
    return twin ?? servers.get(span.parentId) ?? others.get(span.parentId) ?? NONE;
  });
  cutCycles(parents);

  const roots: Span[] = [];
  spans.forEach((span, index) => {
    const parent = parents[index] === NONE ? undefined : spans[parents[index] as number];
    span.sibling = parent?.child;
    if (parent) parent.child = span;
    else roots.push(span);
  });
  return { id, spans: spans.length === all.length ? all : spans, roots };
}

export function childrenOf(span: Span): Span[] {
  const children: Span[] = [];
  for (let child = span.child; child; child = child.sibling) children.push(child);
  return children;
}
