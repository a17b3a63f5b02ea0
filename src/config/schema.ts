import { inspect } from 'node:util';
import * as v from 'valibot';
import { redactText, redactUrl } from '../headers/redact.js';
import { MODES, type Mode } from '../policy/vocabulary.js';

// The pieces that every option schema is built from. Each message completes the sentence "It must be ...".

/** Node fires a longer timer after 1 ms. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

export class OptionError extends TypeError {
  override readonly name = 'OptionError';
  readonly code = 'ERR_STORMBRAKE_OPTION';
}

type NumberSchema = v.GenericSchema<number>;

export function numberIn(min: number, max: number, allowed = `a number from ${min} to ${max}`): NumberSchema {
  return v.pipe(v.number(allowed), v.minValue(min, allowed), v.maxValue(max, allowed));
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): NumberSchema {
  const allowed = `a whole number ${max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`}`;
  return v.pipe(numberIn(min, max, allowed), v.integer(allowed));
}

export function milliseconds(min = 1, max = MAX_TIMER_MS): NumberSchema {
  return numberIn(min, max, `a number of milliseconds from ${min} to ${max}`);
}

export function oneOf<const Value extends string>(values: readonly Value[]): v.GenericSchema<Value> {
  return v.picklist(values, `one of ${values.map((value) => `'${value}'`).join(', ')}`);
}

export const flag = v.boolean('true or false');

export function callback<Callback>(): v.GenericSchema<Callback> {
  return v.custom<Callback>((value) => typeof value === 'function', 'a function');
}

const UNKNOWN_OPTION = 'left out: the known options are ';

/** An object that refuses keys it does not know, since a misspelt option would otherwise be ignored. */
export function options<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.StrictObjectSchema<Entries, v.ErrorMessage<v.StrictObjectIssue>> {
  const known = Object.keys(entries).join(', ');
  return v.strictObject(entries, (issue) => {
    if (issue.expected === 'never') return UNKNOWN_OPTION + known;
    return issue.expected === 'Object' ? `an object, with any of ${known}` : 'given';
  });
}

/** What could have been written, if the issue is about an unknown option. */
export function knownOptions({ message }: v.GenericIssue): string[] | undefined {
  return message.startsWith(UNKNOWN_OPTION) ? message.slice(UNKNOWN_OPTION.length).split(', ') : undefined;
}

const BRIEFLY = { depth: 0, maxStringLength: 80, maxArrayLength: 5, breakLength: Infinity };
const isText = (value: unknown): value is string => typeof value === 'string';
const redacted = (value: unknown): unknown => (isText(value) ? redactText(value) : value);

/** A value for an error message. Text inside an object is left out, since it may be a password. */
export function shown(value: unknown): string {
  if (value instanceof URL) return `the URL ${shown(redactUrl(value))}`;
  if (Array.isArray(value)) return inspect(value.map(redacted), BRIEFLY);
  if (typeof value === 'object' && value !== null && Object.values(value).some(isText)) {
    return `an object with the keys ${shown(Object.keys(value))}`;
  }
  return inspect(redacted(value), BRIEFLY);
}

/** A function is asked for each decision, which is how the mode is switched at run time. */
export type ModeOption = Mode | (() => Mode);

/** Resolves to "is shadow mode on now?". */
export const modeOption = v.pipe(
  v.optional(v.union([oneOf(MODES), callback<() => Mode>()], "'enforce', 'shadow' or a function"), 'enforce'),
  v.transform((mode) => (typeof mode === 'function' ? () => mode() === 'shadow' : () => mode === 'shadow')),
);

/** Checks `input` and fills in the defaults, or throws an error that names the option, its value and what is allowed. */
export function resolveOptions<Schema extends v.GenericSchema>(
  owner: string,
  schema: Schema,
  input: unknown,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, input, { abortPipeEarly: true });
  if (result.success) return result.output;

  // A misspelt option also leaves the right one missing, and is the better clue.
  const unknown = result.issues.find(knownOptions);
  const issue = unknown ?? result.issues[0];
  const last = issue.path?.at(-1);
  const name = last
    ? `option "${redactText(`${issue.path?.map((step) => step.key).join('.')}`)}"`
    : 'the options argument';
  const value = last ? last.value : input;
  // Nothing says what an unknown option holds: it may be a password, or headers.
  const secret = unknown && (typeof value === 'string' || typeof value === 'object');
  throw new OptionError(`${owner}: ${name} is ${secret ? 'set' : shown(value)}, but it must be ${issue.message}.`);
}
