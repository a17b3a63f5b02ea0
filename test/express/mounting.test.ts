import { errorHandler, guard, idempotency, rateLimit } from 'stormbrake/express';
import { EXPRESSES, serveWith } from '../support/express.js';

describe.each(EXPRESSES)('%s', (_name, express) => {
  test.each(Object.entries({ guard, rateLimit, idempotency, errorHandler }))(
    '%s without its parentheses fails each request, and says why',
    async (name, factory) => {
      const { api } = await serveWith(express, factory);
      await api.get('/').expect(500, new RegExp(`^${name} was mounted without being called`));
    },
  );
});
