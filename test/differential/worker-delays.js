// Delays the messages to and from worker threads. Each worker's messages keep their order in each direction, as Node guarantees,
// and the order between workers changes.
import { Worker } from 'node:worker_threads'
import { computeHash } from './hash.js'

/** Delays a response until the build can make no progress without it: the largest reordering, at little cost in time. */
const UNTIL_IDLE = Symbol('until idle')
const IDLE_POLL_MS = 2
/** The build counts as idle after this many consecutive polls with no message and no running task. */
const IDLE_POLL_COUNT = 5
const IDLE_TIMEOUT_MS = 500

/** Each returns the delay of one message, in milliseconds or UNTIL_IDLE. */
const DELAY_PROFILES = {
  none: () => 0,
  jitter: ({ hash }) => hash % 8,
  spikes: ({ hash }) => (hash % 12 === 0 ? 20 + ((hash >>> 8) % 60) : 0),
  straggler: ({ isResponse, isStraggler }) => (isResponse && isStraggler ? UNTIL_IDLE : 0),
  stalls: ({ hash, isResponse }) => (isResponse && hash % 3 === 0 ? UNTIL_IDLE : 0),
}

/** A worker that is started and released without a task sends at most this many responses. */
const MAX_UNUSED_RESPONSE_COUNT = 2

const { postMessage, emit } = Worker.prototype
/** The pending deliveries of each worker. They outlive a build, since the library reuses its threads. */
const queues = { request: new WeakMap(), response: new WeakMap() }
let deliveryCount = 0
let state

const hasRunningTask = () => [...state.workers.values()].some(({ request, response }) => request > response)

function waitUntilIdle(callback) {
  const deadline = performance.now() + IDLE_TIMEOUT_MS
  let [lastDeliveryCount, idlePollCount] = [deliveryCount, 0]
  const timer = setInterval(() => {
    idlePollCount = deliveryCount === lastDeliveryCount && !hasRunningTask() ? idlePollCount + 1 : 0
    lastDeliveryCount = deliveryCount
    if (idlePollCount < IDLE_POLL_COUNT && performance.now() < deadline) return
    clearInterval(timer)
    callback()
  }, IDLE_POLL_MS)
}

function scheduleFirstDelivery(queue) {
  const deliverFirst = () => {
    deliveryCount++
    queue[0].deliver()
    queue.shift()
    if (queue.length) scheduleFirstDelivery(queue)
  }
  const { delay, enqueueTime } = queue[0]
  if (delay === UNTIL_IDLE) waitUntilIdle(deliverFirst)
  else if (delay > 0) setTimeout(deliverFirst, Math.max(0, enqueueTime + delay - performance.now()))
  // Each message gets its own turn of the event loop, as it does without delays.
  else setImmediate(deliverFirst)
}

function drawDelay(worker, direction) {
  const { seed, delayProfile, workers } = state
  if (!workers.has(worker)) workers.set(worker, { index: workers.size, request: 0, response: 0 })
  const counters = workers.get(worker)
  const isResponse = direction === 'response'
  const hash = computeHash(seed, 1000 + 2 * counters.index + Number(isResponse), counters[direction]++)
  return DELAY_PROFILES[delayProfile]({ hash, isResponse, isStraggler: counters.index === seed % workers.size })
}

function enqueueDelivery(worker, direction, deliver) {
  if (!queues[direction].has(worker)) queues[direction].set(worker, [])
  const queue = queues[direction].get(worker)
  const delay = drawDelay(worker, direction)
  if (delay === 0 && queue.length === 0) {
    deliveryCount++
    deliver()
  } else if (queue.push({ delay, enqueueTime: performance.now(), deliver }) === 1) scheduleFirstDelivery(queue)
}

function postDelayedMessage(message, transferList = []) {
  // postMessage serializes synchronously, so later mutations of `message` must not reach the worker.
  const args = structuredClone([message, transferList], { transfer: transferList })
  enqueueDelivery(this, 'request', () => postMessage.apply(this, args))
}

function emitDelayedEvent(eventName, ...args) {
  if (eventName !== 'message') return emit.call(this, eventName, ...args)
  enqueueDelivery(this, 'response', () => emit.call(this, eventName, ...args))
  return true
}

/** Applies the delays of `delayProfile` to every worker of this thread, until the next call. */
export function startWorkerDelays({ seed, delayProfile }) {
  state = { seed, delayProfile, workers: new Map() }
  Worker.prototype.postMessage = postDelayedMessage
  Worker.prototype.emit = emitDelayedEvent
}

/** Returns the number of workers that have run a task since the last call of startWorkerDelays. */
export function countActiveWorkers() {
  return [...state.workers.values()].filter(({ response }) => response > MAX_UNUSED_RESPONSE_COUNT).length
}
