// Figures as the terminal and the page both write them.

export function duration(ms: number | null | undefined): string {
  if (ms === undefined || ms === null) return '-';
  return Math.round(ms) < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

/** Rounded down, so that 100% means all. */
export const percent = (part: number, whole: number): string =>
  whole === 0 ? '-' : `${Math.floor((100 * part) / whole)}%`;

export const quotient = (part: number, whole: number): string => (whole === 0 ? '-' : (part / whole).toFixed(2));
