import { TraceError } from '../trace-error.js';

const MAX_PIECE_LENGTH = 32 * 1024 * 1024;
const MAX_NESTING = 16;
/** Enough of the text before a "[" to hold a key, even in an indented file. */
const KEY_ROOM = 48;
const KEY_BEFORE_ARRAY = /"(\w+)"\s*:\s*$/;

const NEWLINE = 0x0a;
const QUOTE = 0x22;
const OPEN_ARRAY = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;
const SEPARATOR = /[\s,]/;

const PLAIN = String.raw`[^"{}\n]*`;
const STRING = String.raw`"[^"\\\n]*(?:\\.[^"\\\n]*)*"`;
const objectOf = (depth: number): string =>
  String.raw`\{${PLAIN}(?:(?:${STRING}${depth > 1 ? `|${objectOf(depth - 1)}` : ''})${PLAIN})*\}`;
/** A whole object on one line, as nearly every span is. It finds the end over twice as fast as the loop does. */
const SMALL_OBJECT = new RegExp(objectOf(5), 'y');

/** An object being read, or an array whose elements are being cut out of it. */
interface Level {
  readonly isArray: boolean;
  readonly key: string;
  readonly line: number;
  text: string;
  depth: number;
}

export interface Cuts {
  /** The keys of the arrays that may be too long to parse whole. */
  readonly keys: ReadonlySet<string>;
  /** The one of them whose elements are always small, and so are not searched for more. */
  readonly innermost: string;
}

/**
 * Splits a stream of JSON documents into pieces that JSON.parse can take one at a time: the elements of the named
 * arrays, each followed in the end by the object that held it, with that array left empty. It only finds boundaries.
 * Every streaming parser that was measured is too slow or too large for these files: see docs/explain.md.
 */
export class JsonPieces {
  /** Documents read to their end. */
  documents = 0;
  line = 1;
  readonly #levels: Level[] = [];
  /** Set when a chunk ended inside a string: 1 if it ended on a backslash, else 0. */
  #resumeAt: number | undefined;
  #previousEnd = '';

  constructor(
    private readonly cuts: Cuts,
    private readonly onPiece: (value: Record<string, unknown>, key: string) => void,
  ) {}

  /** The line on which the unfinished document began, if there is one. */
  get unfinishedSince(): number | undefined {
    return this.#levels[0]?.line;
  }

  /** Chunks must be under a megabyte or so, or a regular expression may run out of stack. */
  write(chunk: string): void {
    for (let at = 0; at < chunk.length; ) {
      const level = this.#levels.at(-1);
      at = level && !level.isArray ? this.#readObject(level, chunk, at) : this.#readBetween(level, chunk, at);
    }
    this.#previousEnd = (this.#previousEnd + chunk.slice(-KEY_ROOM)).slice(-KEY_ROOM);
  }

  #readBetween(array: Level | undefined, chunk: string, at: number): number {
    const code = chunk.charCodeAt(at);
    if (code === OPEN_OBJECT) {
      SMALL_OBJECT.lastIndex = at;
      if (array?.key === this.cuts.innermost && SMALL_OBJECT.test(chunk)) {
        const end = SMALL_OBJECT.lastIndex;
        this.onPiece(this.#parse(chunk.slice(at, end), this.line), array.key);
        return end;
      }
      this.#open(false, array?.key ?? '');
      return at;
    }
    if (code === NEWLINE) this.line++;
    else if (code === OPEN_ARRAY && !array) this.#open(true, '');
    else if (code === CLOSE_ARRAY && array) this.#close();
    else if (code !== 0x20 && !SEPARATOR.test(chunk.charAt(at))) {
      const found = JSON.stringify(chunk.slice(at, at + 24).split('\n')[0]);
      throw new TraceError(`line ${this.line} has ${found} where a JSON object should begin.`);
    }
    return at + 1;
  }

  #readObject(level: Level, chunk: string, from: number): number {
    const searched = level.key !== this.cuts.innermost;
    let { depth } = level;
    let at = this.#resumeAt === undefined ? from : this.#resumeString(chunk, from + this.#resumeAt);
    let cutKey: string | undefined;
    while (at < chunk.length) {
      const code = chunk.charCodeAt(at++);
      if (code === QUOTE) at = this.#skipString(chunk, at);
      else if (code === OPEN_OBJECT) depth++;
      else if (code === CLOSE_OBJECT && --depth === 0) break;
      else if (code === NEWLINE) this.line++;
      else if (code === OPEN_ARRAY && searched) {
        cutKey = this.#cutKeyBefore(chunk, at - 1);
        if (cutKey) break;
      }
    }
    level.depth = depth;
    level.text += chunk.slice(from, at);
    if (level.text.length > MAX_PIECE_LENGTH) {
      throw new TraceError(`the object that begins on line ${level.line} is over 32 MB, and is no list of spans.`);
    }
    if (cutKey) {
      level.text += ']';
      this.#open(true, cutKey);
    } else if (depth === 0) {
      this.onPiece(this.#parse(level.text, level.line), level.key);
      this.#close();
    }
    return at;
  }

  #resumeString(chunk: string, from: number): number {
    this.#resumeAt = undefined;
    return this.#skipString(chunk, from);
  }

  #skipString(chunk: string, from: number): number {
    let at = from;
    while (at < chunk.length) {
      const code = chunk.charCodeAt(at++);
      if (code > BACKSLASH) continue;
      if (code === QUOTE) return at;
      if (code === BACKSLASH) at++;
      // At the very end it is only a cut file to which an editor added a newline.
      else if (code === NEWLINE && at < chunk.length) {
        throw new TraceError(`line ${this.line} is cut short: it ends inside a string.`);
      }
    }
    this.#resumeAt = at - chunk.length;
    return chunk.length;
  }

  #cutKeyBefore(chunk: string, at: number): string | undefined {
    const before = at >= KEY_ROOM ? chunk.slice(at - KEY_ROOM, at) : this.#previousEnd + chunk.slice(0, at);
    const key = KEY_BEFORE_ARRAY.exec(before)?.[1];
    return key !== undefined && this.cuts.keys.has(key) ? key : undefined;
  }

  #open(isArray: boolean, key: string): void {
    if (this.#levels.length >= MAX_NESTING) {
      throw new TraceError(`line ${this.#levels[0]?.line} is cut short, or is nested more deeply than traces are.`);
    }
    this.#levels.push({ isArray, key, line: this.line, text: '', depth: 0 });
  }

  #close(): void {
    this.#levels.pop();
    if (this.#levels.length === 0) this.documents++;
  }

  #parse(text: string, line: number): Record<string, unknown> {
    try {
      return JSON.parse(text);
    } catch (cause) {
      // The position counts from the start of the piece, so it would mislead.
      const reason = (cause as Error).message.replace(/( in JSON)? at position.*/s, '');
      throw new TraceError(`the object that begins on line ${line} is cut short or is not valid JSON: ${reason}.`);
    }
  }
}
