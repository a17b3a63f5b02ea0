import ky from 'ky';
import type { ClientFactory } from './client.js';

export const stockKy: ClientFactory = ({ timers }) => {
  const client = ky.create({ timeout: timers?.attemptMs });
  return ({ url, method, headers, body, signal }) => client(url, { method, headers, body, signal }).text();
};
