import { distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { destinationSettings, namedSettings } from '../destination-settings.js';
import { knownOptions, OptionError, shown } from '../schema.js';
import { type Document, readDocument } from './document.js';
import { FORMAT_VERSION, fileSchema, IN_CODE, NOTES, type Sections } from './file-schema.js';
import { type Finding, PolicyError } from './policy-error.js';

export interface PolicyFile {
  /** As createClient(), guard() and rateLimit() take them. */
  readonly sections: Sections;
  /** The same, with `source` and `reviewedAt` still in them. */
  readonly annotated: Sections;
  readonly at: Document['at'];
}

const MAX_KEY_LENGTH = 64;
const NUMBER_AS_TEXT = /^\d[\d\s,._']*$/;
const AS_NUMBER = 'Write it with no quotes and no separators, and with a dot for decimals.';
const CODE_ONLY = new Set(Object.values(IN_CODE).flatMap(({ entries }) => Object.keys(entries)));

/** Case, separators and the unit are what people leave out most, and cost nothing. */
const bare = (key: string): string => key.toLowerCase().replace(/[_ -]|ms$/g, '');

function hintFor(key: string, known: readonly string[], section: unknown): string {
  const typed = bare(key.slice(0, MAX_KEY_LENGTH));
  const [nearest] = known.toSorted((a, b) => distance(typed, bare(a)) - distance(typed, bare(b)));
  if (nearest && distance(typed, bare(nearest)) <= Math.max(1, typed.length / 3)) return `Did you mean "${nearest}"?`;
  if (section === key && key in IN_CODE.client.entries) return 'It belongs under "client".';
  const list = `The known options are ${known.join(', ')}.`;
  return CODE_ONLY.has(key) ? `It belongs elsewhere, or can be given only in code. ${list}` : list;
}

function describe(issue: v.GenericIssue, { at }: Document, within: readonly string[] = []): Finding {
  const keys = [...within, ...(issue.path ?? []).map(({ key }) => String(key))];
  const option = keys.join('.');
  const known = knownOptions(issue);
  if (known) return at(option, `"${option}" is not an option. ${hintFor(keys.at(-1) ?? '', known, keys[0])}`);
  const last = issue.path?.at(-1);
  if (last && last.value === undefined) return at(option, `"${option}" must be ${issue.message}.`);
  const value = last ? last.value : issue.input;
  const subject = option === '' ? 'The file' : `"${option}"`;
  const hint =
    issue.type === 'number' && typeof value === 'string' && NUMBER_AS_TEXT.test(value) ? ` ${AS_NUMBER}` : '';
  return at(
    option,
    `${subject} is ${value === null ? 'empty' : shown(value)}, but it must be ${issue.message}.${hint}`,
  );
}

/** The messages of createClient()'s own checks begin by naming the option. */
function rivalries({ destinations, ...defaults }: Sections['client'], { at }: Document): Finding[] {
  try {
    destinationSettings(defaults);
    namedSettings(defaults, destinations);
    return [];
  } catch (error) {
    if (!(error instanceof OptionError)) throw error;
    const message = error.message.replace(/^createClient\(\): option "/, '"client.');
    return [at(message.split('"')[1] ?? 'client', message)];
  }
}

/** A destination or a quota may itself be named "source", but then it is not text. */
const withoutNotes = (annotated: Sections): Sections =>
  JSON.parse(JSON.stringify(annotated), (key, value) =>
    Object.hasOwn(NOTES, key) && typeof value === 'string' ? undefined : value,
  );

function throwAny(findings: readonly Finding[]): void {
  // One value can fail several checks that have one message.
  const distinct = [...new Map(findings.map((finding) => [finding.message, finding])).values()];
  if (distinct.length > 0) throw new PolicyError(distinct.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)));
}

/** Throws a PolicyError for anything that createClient(), guard() or rateLimit() would refuse. */
export function readPolicy(file: string): PolicyFile {
  const document = readDocument(file);
  const { data, at } = document;
  const version = (data as { version?: unknown } | null)?.version ?? FORMAT_VERSION;
  if (version !== FORMAT_VERSION) {
    const remedy = `this release reads only the number ${FORMAT_VERSION}. A later format needs a later stormbrake`;
    throwAny([at('version', `"version" is ${shown(version)}, but ${remedy}.`)]);
  }
  const parsed = v.safeParse(fileSchema, data);
  throwAny((parsed.issues ?? []).map((issue) => describe(issue, document)));

  const { client, guard, quotas } = parsed.output as Sections;
  const annotated = { client, guard, quotas };
  const sections = withoutNotes(annotated);
  const inCode = (schema: v.GenericSchema, value: unknown, ...within: string[]): Finding[] =>
    (v.safeParse(schema, value).issues ?? []).map((issue) => describe(issue, document, within));
  throwAny([
    ...inCode(IN_CODE.client, sections.client, 'client'),
    ...rivalries(sections.client, document),
    ...inCode(IN_CODE.guard, sections.guard, 'guard'),
    ...Object.entries(sections.quotas).flatMap(([name, quota]) => inCode(IN_CODE.quota, quota, 'quotas', name)),
  ]);
  return { sections, annotated, at };
}
