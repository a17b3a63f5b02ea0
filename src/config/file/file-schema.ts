// The file's schema is derived from those of the options in code, so an option that is added there appears here.
import * as v from 'valibot';
import { SHORT_NAME } from '../../headers/wire.js';
import { type ClientSettings, clientSchema } from '../client-options.js';
import { parseDuration } from '../duration.js';
import { guardSchema } from '../guard-options.js';
import { rateLimitSchema } from '../rate-limit-options.js';
import { options } from '../schema.js';

export const FORMAT_VERSION = 1;

/** Options without those that only code can give. */
export type Data<Options> = {
  readonly [Key in keyof Options as [Exclude<Options[Key], CallableFunction | undefined>] extends [never]
    ? never
    : Key]: Exclude<Options[Key], CallableFunction>;
};

export interface Sections {
  readonly client: Data<ClientSettings>;
  readonly guard: Data<v.InferInput<typeof guardSchema>>;
  readonly quotas: Readonly<Record<string, Data<v.InferInput<typeof rateLimitSchema>>>>;
}

/** The parts of valibot's schemas that the derivation reads. Each type has only its own. */
interface Shape extends v.GenericSchema {
  readonly wrapped: Shape;
  readonly default: unknown;
  readonly options: readonly Shape[];
  readonly entries: Readonly<Record<string, Shape>>;
  readonly key: v.GenericSchema<string>;
  readonly value: Shape;
  readonly getter: (input: unknown) => Shape;
  readonly message: string;
}

const A_DATE = 'a date such as 2026-01-31';
const isRealDate = (text: string): boolean => new Date(text).toJSON()?.startsWith(text) === true;

/** For people, not for the library: where a limit is published, and when that was last read. */
export const NOTES = {
  source: v.optional(v.pipe(v.string('text'), v.description('Where this limit is published or was agreed.'))),
  reviewedAt: v.optional(
    v.pipe(
      v.string(A_DATE),
      v.isoDate(A_DATE),
      v.check(isRealDate, A_DATE),
      v.description('When this limit was last checked against its source.'),
    ),
  ),
};

/** The options that state a limit. An object that can hold one can also hold the notes. */
export const LIMITS = ['limit', 'maxConcurrent'];

export const isDurationKey = (key: string): boolean => key.endsWith('Ms');

/** Given to a lazy schema's getter by whoever needs all that it may return. */
export const EVERY_FORM: readonly unknown[] = [true, 0, '', [], {}];

export const DURATION_TEXT = v.string();

function orDuration(milliseconds: v.GenericSchema): v.GenericSchema {
  const text = v.pipe(
    DURATION_TEXT,
    v.rawTransform(({ dataset, addIssue, NEVER }): unknown => {
      const duration = parseDuration(dataset.value);
      if ('ms' in duration) return duration.ms;
      addIssue({ message: duration.mustBe });
      return NEVER;
    }),
    milliseconds,
  );
  return v.lazy((input) => (typeof input === 'string' ? text : milliseconds));
}

/** valibot takes a list for an object, and would name its items "0" and "1". */
function mapping(schema: v.GenericSchema): v.GenericSchema {
  const refusal = v.never('a mapping of names to values, not a list');
  return v.lazy((input) => (Array.isArray(input) ? refusal : schema));
}

function entriesForFile(entries: Shape['entries']): v.ObjectEntries {
  const kept = Object.entries(entries).flatMap(([key, entry]) => {
    const schema = forFile(entry, key);
    return schema ? [[key, schema]] : [];
  });
  return { ...Object.fromEntries(kept), ...(LIMITS.some((key) => key in entries) && NOTES) };
}

/** Undefined for what only code can give. Checks across options are left to the original, which is also run. */
function forFile(schema: Shape, key = ''): v.GenericSchema | undefined {
  switch (schema.type) {
    case 'custom':
    case 'instance':
      return undefined;
    case 'optional': {
      const wrapped = forFile(schema.wrapped, key);
      return wrapped && v.optional(wrapped, schema.default);
    }
    case 'union': {
      const kept = schema.options.flatMap((option) => forFile(option, key) ?? []);
      const message = schema.message.replace(/,? or a function|a function or /, '');
      return kept.length > 1 ? v.union(kept, message) : kept[0] && v.message(kept[0], message);
    }
    case 'lazy': {
      const forms = new Map(EVERY_FORM.map(schema.getter).map((form) => [form, forFile(form, key)]));
      return v.lazy((input) => {
        const form = schema.getter(input);
        return forms.get(form) ?? forFile(form, key) ?? v.never('given in code');
      });
    }
    case 'strict_object':
      return mapping(options(entriesForFile(schema.entries)));
    case 'record':
      return mapping(v.record(schema.key, forFile(schema.value) ?? v.never(), schema.message));
    default:
      return schema.type === 'number' && isDurationKey(key) ? orDuration(schema) : schema;
  }
}

/** The schemas that createClient(), guard() and rateLimit() hold their options to. */
export const IN_CODE = { client: clientSchema(), guard: guardSchema, quota: rateLimitSchema };

const sectionOf = (entries: v.ObjectEntries): v.GenericSchema =>
  mapping(options(entriesForFile(entries as Shape['entries'])));

// A quota's name is its key.
const { name: _name, ...quotaEntries } = IN_CODE.quota.entries;
const A_NAME = 'named with up to 64 letters, digits and any of _.:/@-';
const quotaName = v.pipe(v.string(), v.regex(SHORT_NAME, A_NAME));

// Nullish, because a section whose lines are all commented out is null.
export const fileSchema = mapping(
  options({
    $schema: v.optional(v.string('text')),
    version: v.optional(v.literal(FORMAT_VERSION), FORMAT_VERSION),
    client: v.nullish(sectionOf(IN_CODE.client.entries), {}),
    guard: v.nullish(sectionOf(IN_CODE.guard.entries), {}),
    quotas: v.nullish(mapping(v.record(quotaName, sectionOf(quotaEntries), 'a mapping of names to quotas')), {}),
  }),
) as v.GenericSchema<unknown, Sections>;
