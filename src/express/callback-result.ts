/** For an option's function that returned the wrong thing. Text is not shown: it may be a caller's secret. */
export function wrongResult(owner: string, option: string, result: unknown, allowed: string): TypeError {
  let found = `a value of type ${typeof result}`;
  if (result instanceof Promise) {
    found = 'a promise';
    // Nobody else holds it, and its rejection would end the process.
    result.catch(() => {});
  } else if (result === '') found = 'an empty string';
  else if (typeof result === 'number' || result === undefined || result === null) found = String(result);
  return new TypeError(`${owner}: option "${option}" returned ${found}, but it must return ${allowed}.`);
}

/** A promise is truthy, so an async test would otherwise hold for every request. */
export function isYes(owner: string, option: string, result: unknown): boolean {
  if (result instanceof Promise) throw wrongResult(owner, option, result, 'true or false');
  return Boolean(result);
}

/** For a test that is asked as a response ends, when no error handler is left to hear of a failure. */
export function isYesOrWarn(owner: string, option: string, ask: () => unknown): boolean {
  try {
    return isYes(owner, option, ask());
  } catch (error) {
    process.emitWarning(`${owner}: option "${option}" failed, and was taken to say no. ${error}`, {
      code: 'STORMBRAKE_CALLBACK',
    });
    return false;
  }
}
