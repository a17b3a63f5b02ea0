import { styleText } from 'node:util';
import type { Variant } from '../topology.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan' | 'magenta';

export const COLOUR: Record<Variant, Style> = { stock: 'magenta', stormbrake: 'cyan' };

/** Plain when standard output is not a terminal, or NO_COLOR is set. */
export function paint(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stdout });
}
