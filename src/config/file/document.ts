// From a path to plain data, with every limit on size checked before anything is expanded.
import { closeSync, openSync, readSync } from 'node:fs';
import {
  CST,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  type Node,
  parseDocument,
} from 'yaml';
import { type Finding, PolicyError } from './policy-error.js';

const MAX_BYTES = 1024 * 1024;
const MAX_VALUES = 50_000;
/** A key, its colon and its value are three. */
const MAX_TOKENS = 3 * MAX_VALUES;
/** The library searches the document for each one's anchor. */
const MAX_ALIASES = 1000;
const CHARACTERS_PER_VALUE = 100;
const MAX_DEPTH = 16;
const TOO_LARGE = 'The file has over 50,000 values or 5 MB of text, counting each use of an alias.';
const TOO_DEEP = 'This is nested more deeply than any option is.';
const NO_KEY =
  'This is not valid YAML or JSON: an option is "name: value", with a plain space after the colon, and a comment begins with #.';
const FILLER = new Set<unknown>(['space', 'newline', 'comment', 'scalar']);
/** The validator passes over these keys without a word. */
const RESERVED = new Set(['__proto__', 'constructor', 'prototype']);
const MAYBE_THOUSANDS = /^[1-9]\d{0,2}\.\d{3}$/;

export interface Document {
  readonly data: unknown;
  /** A finding on the line of the option with this dotted name, or of the nearest one around it. */
  at(option: string, message: string): Finding;
}

/** Stops at the limit, since a pipe or a device has no size to ask for. */
function readBytes(file: string): Buffer {
  const bytes = Buffer.allocUnsafe(MAX_BYTES + 1);
  const descriptor = openSync(file, 'r');
  try {
    let size = 0;
    for (let got = -1; got !== 0 && size < bytes.length; size += got) {
      got = readSync(descriptor, bytes, size, bytes.length - size, null);
    }
    return bytes.subarray(0, size);
  } finally {
    closeSync(descriptor);
  }
}

function readText(file: string): string {
  try {
    const bytes = readBytes(file);
    if (bytes.length > MAX_BYTES) throw new Error('it is over 1 MB');
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch (cause) {
    const { code, message } = cause as NodeJS.ErrnoException;
    const reason = code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? 'it must be saved as UTF-8' : message;
    throw new PolicyError([{ file, line: undefined, message: `The file cannot be read: ${reason}.` }], { cause });
  }
}

const lengthOf = (node: Node): number => (isScalar(node) ? String(node.value).length / CHARACTERS_PER_VALUE : 0);

/** Parsing a megabyte of brackets takes many seconds, and counting them does not. */
function excessIn(text: string): string | undefined {
  let tokens = 0;
  let aliases = 0;
  for (const token of new Lexer().lex(text)) {
    const type = CST.tokenType(token);
    if (!FILLER.has(type) && ++tokens > MAX_TOKENS) return TOO_LARGE;
    if (type === 'alias' && ++aliases > MAX_ALIASES) return 'The file has over 1,000 aliases.';
  }
  return undefined;
}

/** The library's own checks do not do: it compares every pair of keys, and limits the uses of an anchor, not their size. */
function checkNodes(root: unknown, fail: (node: Node, message: string) => never): void {
  const sizes = new Map<string, number>();

  function sizeOf(node: unknown, depth: number): number {
    if (!isNode(node)) return 1;
    if (isAlias(node)) {
      return sizes.get(node.source) ?? fail(node, `The alias *${node.source} must come after all of &${node.source}.`);
    }
    if (depth > MAX_DEPTH) fail(node, TOO_DEEP);
    if (isScalar(node) && node.type === 'PLAIN' && MAYBE_THOUSANDS.test(node.source ?? '')) {
      fail(
        node,
        `The dot in ${node.source} may mark decimals or thousands. Write ${node.source?.replace('.', '')}, or ${node.source}0.`,
      );
    }
    if (node.anchor) sizes.delete(node.anchor);
    const keys = new Set<string>();
    let size = 1 + lengthOf(node);
    for (const item of isCollection(node) ? node.items : []) {
      if (isPair(item)) {
        if (!isScalar(item.key) || item.key.anchor) return fail(node, 'A key must be plain text.');
        const key = String(item.key.value);
        if (RESERVED.has(key)) fail(item.key, `"${key}" cannot be a key.`);
        if (keys.has(key)) fail(item.key, `"${item.key.source}" is given twice.`);
        keys.add(key);
        size += lengthOf(item.key);
      }
      size += sizeOf(isPair(item) ? item.value : item, depth + 1);
      if (size > MAX_VALUES) fail(node, TOO_LARGE);
    }
    if (node.anchor) sizes.set(node.anchor, size);
    return size;
  }
  sizeOf(root, 0);
}

/** A name such as an origin has dots of its own, so each dot is tried as the end of a key, the last first. */
function offsetOf(node: unknown, option: string, indexes: Map<unknown, Map<string, unknown>>): number | undefined {
  if (!isMap(node) && !isSeq(node)) return undefined;
  const items =
    indexes.get(node) ?? new Map(node.items.map((item, index) => [String(isPair(item) ? item.key : index), item]));
  indexes.set(node, items);
  for (let end = option.length; end > 0; end = option.lastIndexOf('.', end - 1)) {
    const item = items.get(option.slice(0, end));
    if (item === undefined) continue;
    const [key, value] = isPair(item) ? [item.key, item.value] : [item, item];
    return offsetOf(value, option.slice(end + 1), indexes) ?? (key as Node).range?.[0];
  }
  return undefined;
}

/** JSON is read as the YAML that it also is, which gives it line numbers. */
export function readDocument(file: string): Document {
  const lineCounter = new LineCounter();
  const parsing = { lineCounter, schema: 'core', merge: true, uniqueKeys: false, prettyErrors: false };
  // YAML counts a lone CR as a line break. The library does not, and would let a comment swallow what follows.
  const text = readText(file).replace(/\r(?!\n)/g, '\n');
  const excess = excessIn(text);
  if (excess) throw new PolicyError([{ file, line: undefined, message: excess }]);
  const document = parseDocument(text, parsing);
  const finding = (offset: number | undefined, message: string): Finding => ({
    file,
    line: offset === undefined ? undefined : lineCounter.linePos(offset).line,
    message,
  });
  function fail(offset: number | undefined, message: string): never {
    throw new PolicyError([finding(offset, message)]);
  }

  // Only the first: the rest usually follow from it. A warning is a tag or a directive that would be ignored.
  const problem = document.errors[0] ?? document.warnings[0];
  if (problem?.code === 'MULTIPLE_DOCS') fail(problem.pos[0], 'A second document begins here, but a policy is one.');
  if (problem?.code === 'RESOURCE_EXHAUSTION') fail(problem.pos[0], TOO_DEEP);
  if (problem?.code === 'MULTILINE_IMPLICIT_KEY') fail(problem.pos[0], NO_KEY);
  if (problem) fail(problem.pos[0], `This is not valid YAML or JSON: ${problem.message}.`);
  checkNodes(document.contents, (node, message) => fail(node.range?.[0], message));

  const indexes = new Map();
  const at: Document['at'] = (option, message) => finding(offsetOf(document.contents, option, indexes), message);
  try {
    return { data: document.toJS({ maxAliasCount: -1 }), at };
  } catch (error) {
    return fail(undefined, `This is not valid YAML: ${(error as Error).message}.`);
  }
}
