import type { Edge, Hop } from './report.js';

export const figure = (value: number): string => value.toLocaleString('en-US');

export const counted = (value: number, one: string, many = `${one}s`): string =>
  `${figure(value)} ${value === 1 ? one : many}`;

export const hopName = ({ from, to }: Hop): string => `${from} -> ${to}`;

export const ratioOf = ({ attempts, calls }: Edge): string => `${(attempts / calls).toFixed(2)}x`;

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${figure(Math.round(ms / 60_000))} min`;
}
