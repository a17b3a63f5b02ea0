const NEEDED = Number.parseInt(process.versions.v8, 10) < 13;
const SCRATCH = Symbol('stormbrake.scratch');

/**
 * Express replaces the prototype of each request and response, after which the V8 of Node 20 and 22 gives the object a
 * hidden class of its own, and every property access misses its cache. Deleting a property turns the object into a
 * dictionary, and dictionaries share a class. That saves more than our middleware costs. On Node 24 it would be a loss.
 */
export function shareShapes(req: object, res: object): void {
  if (!NEEDED) return;
  makeDictionary(req);
  makeDictionary(res);
}

function makeDictionary(object: object & { [SCRATCH]?: true }): void {
  object[SCRATCH] = true;
  delete object[SCRATCH];
}
