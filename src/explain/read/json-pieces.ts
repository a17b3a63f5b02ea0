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
 * Streaming parsers that build values in JavaScript are several times too slow for files of this size.
 */
export class JsonPieces {
  /** Documents read to their end. */
  documents = 0;
  line = 1;
  readonly #levels: Level[] = [];
  #inString = false;
  #escaped = false;
  #previousEnd = '';

  constructor(
    private readonly cuts: Cuts,
    private readonly onPiece: (value: Record<string, unknown>, key: string, line: number) => void,
  ) {}

  /** The line on which the unfinished document began, if there is one. */
  get unfinishedSince(): number | undefined {
    return this.#levels[0]?.line;
  }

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
    let at = this.#inString ? this.#skipString(chunk, from) : from;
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
      this.onPiece(this.#parse(level), level.key, level.line);
      this.#close();
    }
    return at;
  }

  #skipString(chunk: string, from: number): number {
    let at = this.#escaped ? from + 1 : from;
    while (at < chunk.length) {
      const code = chunk.charCodeAt(at++);
      if (code === QUOTE) {
        this.#inString = false;
        this.#escaped = false;
        return at;
      }
      if (code === BACKSLASH) at++;
      // At the very end it is only a cut file to which an editor added a newline.
      else if (code === NEWLINE && at < chunk.length) {
        throw new TraceError(`line ${this.line} is cut short: it ends inside a string.`);
      }
    }
    this.#inString = true;
    this.#escaped = at > chunk.length;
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

  #parse({ text, line }: Level): Record<string, unknown> {
    try {
      return JSON.parse(text);
    } catch (cause) {
      // The position counts from the start of the piece, so it would mislead.
      const reason = (cause as Error).message.replace(/( in JSON)? at position.*/s, '');
      throw new TraceError(`the object that begins on line ${line} is cut short or is not valid JSON: ${reason}.`);
    }
  }
}
