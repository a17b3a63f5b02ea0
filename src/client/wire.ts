import { ClientRequest, type IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { Deadline } from '../policy/deadline.js';
import type { Opened } from './open-request.js';
import { Timeout } from './timeout.js';

export interface WireRules {
  readonly origin: string;
  readonly connectMs: number;
  readonly silenceMs: number;
  readonly deadline: Deadline;
  readonly changesState: boolean;
  /** got's stream API: no timer runs during the upload, or after the response headers. */
  readonly streaming: boolean;
  readonly slowUpload: boolean;
  /** The request is got's own, so if it fails before it exists, nothing was sent. */
  readonly native: boolean;
}

export interface WireWatcher {
  /** `fresh` is false only for a connection that is known to have been used before. */
  connected(fresh: boolean): void;
  closed(failed: boolean): void;
}

type Handle = { writeQueueSize?: number; _parent?: Handle } | undefined;

/** Progress is sampled this many times in one timeout, which bounds how late silence is noticed. */
const SAMPLES = 4;

/** Watches one request: whether it can have reached a server, what came back, and its timers. */
export class Wire {
  /** False only while it is certain that nothing has left this process. */
  connected: boolean;
  response: IncomingMessage | undefined;
  timeout: Timeout | undefined;
  closedAtMs: number | undefined;
  #request: ClientRequest | undefined;
  #abandon: ((timeout: Timeout) => void) | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;
  #connectingSinceMs = Infinity;
  #activeAtMs = performance.now();
  #uploadingSinceMs: number | undefined;
  #progress = -1;

  constructor(
    private readonly rules: WireRules,
    private readonly watcher: WireWatcher | undefined,
  ) {
    this.connected = !rules.native;
    if (rules.slowUpload) this.#uploadingSinceMs = this.#activeAtMs;
  }

  /** Takes what the request function returned, and returns what got should be given. */
  watch(opened: Opened | Promise<Opened>): Opened | Promise<Opened> {
    if (!('then' in opened)) this.#attach(opened);
    else if (this.rules.native) this.#connectingSinceMs = this.#activeAtMs;
    this.#arm(this.#activeAtMs);
    if (!('then' in opened)) return opened;

    return new Promise((resolve, reject) => {
      this.#abandon = reject;
      opened.then((late) => {
        this.#abandon = undefined;
        this.#connectingSinceMs = Infinity;
        if (this.timeout || this.#stopped) return void late.once('error', () => {}).destroy();
        this.#attach(late);
        resolve(late);
      }, reject);
    });
  }

  /** The request is yet to close. */
  get open(): boolean {
    return this.#request !== undefined && this.closedAtMs === undefined;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #attach(opened: Opened): void {
    if (!('end' in opened)) {
      this.connected = true;
      this.response = opened;
      this.stop();
      return;
    }
    this.#request = opened;
    // Each of these comes once anyway, and `once` costs more than `on`.
    // An HTTP/2 request shares its session's socket, which says nothing of this request.
    if (opened instanceof ClientRequest) opened.on('socket', (socket) => this.#onSocket(socket));
    else this.#onConnected(true);
    if (this.rules.slowUpload) this.#request.once('finish', () => this.#onUploaded());
    this.#request.on('response', (response) => this.#onResponse(response));
    this.#request.on('close', () => this.#onClose(opened));
  }

  #onClose(request: ClientRequest): void {
    const unanswered = !this.response && !this.#stopped;
    this.closedAtMs = performance.now();
    this.stop();
    this.watcher?.closed((this.response?.statusCode ?? 500) >= 400);
    // After a 101, Node closes the request with no error, and only a stream's user can have the socket. After an error,
    // a second one does no harm: got heeds only the first.
    if (!unanswered || this.rules.streaming) return;
    if (request instanceof ClientRequest) request.socket?.destroy();
    const closed = Object.assign(new Error('The connection was closed without a response'), { code: 'ECONNABORTED' });
    request.on('error', () => {}).emit('error', closed);
  }

  #onConnected(fresh: boolean): void {
    this.connected = true;
    this.#connectingSinceMs = Infinity;
    this.watcher?.connected(fresh);
  }

  #onSocket(socket: Socket): void {
    // A reset on a reused socket looks the same whether or not the server read the request first.
    if (!socket.connecting) {
      this.#onConnected(false);
      return;
    }
    this.connected = false;
    this.#connectingSinceMs = performance.now();
    socket.once('encrypted' in socket ? 'secureConnect' : 'connect', () => this.#onConnected(true));
  }

  #onUploaded(): void {
    if (this.#uploadingSinceMs === undefined) return;
    this.#activeAtMs = performance.now();
    if (this.rules.streaming) this.rules.deadline.extend(this.#activeAtMs - this.#uploadingSinceMs);
    this.#uploadingSinceMs = undefined;
  }

  #onResponse(response: IncomingMessage): void {
    this.connected = true;
    this.response = response;
    this.#connectingSinceMs = Infinity;
    this.#activeAtMs = performance.now();
    this.#progress = this.#sample();
    // got reads a failed stream's body whole before it reports the failure, so that read stays timed.
    if (this.rules.streaming && (response.statusCode ?? 0) < 400) {
      this.#onUploaded();
      this.stop();
    }
  }

  /** A number that changes whenever bytes move. Only the handles see into one large write, as for Node's own timeout. */
  #sample(): number {
    const socket = this.#request?.socket;
    if (!socket || this.#uploadingSinceMs === undefined) return socket?.bytesRead ?? 0;
    const handle = (socket as { _handle?: Handle })._handle;
    const queued = (handle?.writeQueueSize ?? 0) + (handle?._parent?.writeQueueSize ?? 0);
    return socket.bytesRead + socket.bytesWritten - queued;
  }

  /** The upload is waiting for its own source, or cannot be seen into: either way, not for a silent server. */
  #uploadIsExempt(): boolean {
    if (this.#uploadingSinceMs === undefined || !this.connected || !this.#request) return false;
    return this.rules.streaming || !(this.#request instanceof ClientRequest) || this.#request.writableLength === 0;
  }

  #cutAtMs(): number {
    const { streaming, deadline, changesState } = this.rules;
    return streaming && this.#uploadIsExempt() ? Infinity : deadline.cutAtMs(changesState);
  }

  #arm(nowMs: number): void {
    if (this.#stopped) return;
    const { connectMs, silenceMs, deadline } = this.rules;
    const dueAtMs = Math.min(this.#connectingSinceMs + connectMs, this.#activeAtMs + silenceMs, this.#cutAtMs());
    const sampleMs = Math.min(silenceMs / SAMPLES, this.response ? Infinity : connectMs, deadline.ownMs);
    // Through setImmediate, so that an answer that came while the loop was blocked is read before it is judged late.
    const delayMs = Math.max(1, Math.ceil(Math.min(dueAtMs - nowMs, sampleMs)));
    this.#timer = setTimeout(setImmediate, delayMs, () => this.#check());
  }

  #check(): void {
    if (this.#stopped || this.response?.complete) return;
    const nowMs = performance.now();
    if (this.response || (this.connected && this.#uploadingSinceMs !== undefined)) {
      const progress = this.#sample();
      if (progress !== this.#progress || this.#uploadIsExempt()) this.#activeAtMs = nowMs;
      this.#progress = progress;
    }
    this.timeout = this.#expired(nowMs);
    if (!this.timeout) this.#arm(nowMs);
    else if (this.#abandon) this.#abandon(this.timeout);
    else if (this.#request) this.#cut(this.#request, this.timeout);
  }

  #cut(request: ClientRequest, timeout: Timeout): void {
    request.destroy(timeout);
    // In an agent's queue, Node reports the error only when a socket comes free, which may be never.
    if (request instanceof ClientRequest && !request.socket) request.on('error', () => {}).emit('error', timeout);
  }

  #expired(nowMs: number): Timeout | undefined {
    const { origin, connectMs, silenceMs, deadline, changesState } = this.rules;
    if (nowMs >= this.#cutAtMs()) return Timeout.ofDeadline(deadline, deadline.inherited && !changesState);
    if (nowMs >= this.#connectingSinceMs + connectMs) return Timeout.ofConnect(origin, connectMs);
    if (nowMs < this.#activeAtMs + silenceMs) return undefined;
    const sending = this.connected && this.#uploadingSinceMs !== undefined;
    return Timeout.ofSilence(origin, silenceMs, this.response ? 'read' : sending ? 'send' : 'response');
  }
}
