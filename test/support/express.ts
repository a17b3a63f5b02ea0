import express5 from 'express';
import express4 from 'express4';
import request from 'supertest';
import { listen } from './server.js';

export const EXPRESSES: [string, any][] = [
  ['Express 5', express5],
  ['Express 4', express4],
];

/** Serves `handlers`, then 'ok'. An error is answered 500 with its message. */
export async function serveWith(express, ...handlers) {
  const app = express().use(...handlers, (_req, res) => res.send('ok'));
  app.use((error, _req, res, next) => (res.headersSent ? next(error) : res.status(500).send(error.message)));
  const { url, server } = await listen(app);
  return { app, url, server, api: request(url) };
}

/** Collects the process's warnings as "CODE: message", in place of printing them. */
export function useWarnings() {
  const warnings: string[] = [];
  const { emitWarning } = process;
  beforeEach(() => {
    warnings.length = 0;
    process.emitWarning = (message, options) => void warnings.push(`${options?.code}: ${message}`);
  });
  afterEach(() => {
    process.emitWarning = emitWarning;
  });
  return warnings;
}
