import * as v from 'valibot';

/** A number given as text, in a flag or an environment variable. */
export function numberBetween(min: number, max: number, fallback: number) {
  const message = `must be a number from ${min} to ${max}`;
  return v.pipe(
    v.optional(v.string(), String(fallback)),
    v.decimal(message),
    v.transform(Number),
    v.minValue(min, message),
    v.maxValue(max, message),
  );
}

const NOT_A_URL = 'must be an http:// or https:// URL';
export const httpUrl = v.pipe(v.string(), v.url(NOT_A_URL), v.regex(/^https?:\/\//, NOT_A_URL));

export function oneOf<const Words extends readonly string[]>(words: Words) {
  return v.picklist(words, `must be one of ${words.join(', ')}`);
}

/** An empty value counts as unset, since that is what a compose file passes for a variable that it lacks. */
export function readSettings<const Entries extends v.ObjectEntries>(
  entries: Entries,
  source: Record<string, unknown>,
  namePrefix = '',
): v.InferOutput<v.ObjectSchema<Entries, string>> {
  const given = Object.fromEntries(Object.entries(source).filter(([, value]) => value !== ''));
  const result = v.safeParse(v.object(entries, 'must be set'), given, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const name = String(issue.path?.[0]?.key);
  const found = given[name] === undefined ? '' : `, not ${JSON.stringify(given[name])}`;
  throw new Error(`${namePrefix}${name} ${issue.message}${found}.`);
}
