import DataLoader from 'dataloader';
import { createClient } from 'stormbrake';
import { quick, reply, script } from '../support/script.js';

test('lookups batched by dataloader make one request, and one retry', async () => {
  const { url, requests } = await script(503, reply(200, {}, '{"a":1,"b":2}'));
  const client = createClient(quick);
  const prices = new DataLoader(async (ids) => {
    const found = await client.get(url, { searchParams: { ids: ids.join() } }).json();
    return ids.map((id) => found[id] ?? null);
  });
  expect(await Promise.all(['a', 'b', 'c'].map((id) => prices.load(id)))).toEqual([1, 2, null]);
  expect(requests.map((request) => request.url)).toEqual(['/?ids=a%2Cb%2Cc', '/?ids=a%2Cb%2Cc']);
});
