import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { MessageChannel, type MessagePort, workerData } from 'node:worker_threads'

// Codecs, zlib and sockets allocate each buffer that they return, so those cannot be pooled, and V8 lets about 32 MB of dead ones
// accumulate on each thread. These functions free them sooner on a heap that csvhive owns. On a host program's thread they do nothing.

/** The `workerData` value that identifies a worker thread as one that this library started. */
export const OUR_THREAD = 'csvhive'

const MIN_RELEASED_BYTES = 16_384
const PAGE_BYTES_PER_FILLER = 131_072
const STREAM_BYTES_PER_COLLECTION = 2 << 20
const TASKS_PER_COLLECTION = 50

let isHeapOwned = false
let closedPort: MessagePort | undefined
let collectYoungGeneration: ((options: { type: 'minor' }) => void) | undefined
let [deadPageBytes, deadStreamBytes, taskCount] = [0, 0, 0]
/** Dummy allocations that exist only to trigger a garbage collection. They are stored here so that the compiler does not remove them. */
const fillers: unknown[] = []

/**
 * Declares that only this library runs on this thread (one of its workers, or the CLI's main thread), which allows it to force garbage
 * collections and free buffers early.
 */
export function claimHeap(): void {
  isHeapOwned = true
}

/** Returns true if only this library runs on this thread, as declared by `claimHeap`, so that it may force garbage collections. */
export function ownsHeap(): boolean {
  return isHeapOwned
}

/**
 * Frees the ArrayBuffer of `bytes`, which nothing else may reference, by transferring it to a closed MessagePort. A thread's first transfer
 * makes every later typed-array access on it a little slower.
 */
export function releaseBuffer(bytes: ArrayBufferView): void {
  const { buffer, byteLength } = bytes
  if (!isHeapOwned || byteLength < MIN_RELEASED_BYTES || byteLength + 8 < buffer.byteLength || !(buffer instanceof ArrayBuffer)) return
  if (!closedPort) {
    closedPort = new MessageChannel().port1
    closedPort.close()
  }
  closedPort.postMessage(null, [buffer])
}

/**
 * Frees `bytes`, a compressed Parquet page that is no longer needed. The main thread calls `releaseBuffer`. A worker thread avoids that
 * cost, and instead allocates dummy arrays to trigger a minor garbage collection.
 */
export function discardPageBuffer(bytes: Uint8Array): void {
  deadPageBytes += bytes.length
  if (workerData !== OUR_THREAD) releaseBuffer(bytes)
  else for (; deadPageBytes > PAGE_BYTES_PER_FILLER; deadPageBytes -= PAGE_BYTES_PER_FILLER) fillers[0] = new Array(8192)
}

/**
 * Records that `byteCount` more bytes of buffers from a socket or an SDK are garbage. On the CLI's main thread, it forces a minor garbage
 * collection every 2 MiB.
 */
export function countStreamGarbage(byteCount: number): void {
  deadStreamBytes += byteCount
  if (!isHeapOwned || workerData === OUR_THREAD || deadStreamBytes < STREAM_BYTES_PER_COLLECTION) return
  deadStreamBytes = 0
  if (!collectYoungGeneration) setFlagsFromString('--expose-gc')
  collectYoungGeneration ??= runInNewContext('gc')
  collectYoungGeneration?.({ type: 'minor' })
}

/**
 * Records `addedTasks` finished worker tasks, and forces a garbage collection every `TASKS_PER_COLLECTION` tasks. Otherwise their messages
 * would grow the heap by 25 MB per 5 GB of input.
 */
export function collectGarbagePeriodically(addedTasks = 1): void {
  taskCount += addedTasks
  if (taskCount < TASKS_PER_COLLECTION) return
  taskCount = 0
  collectGarbage()
}

/** Triggers a full garbage collection by allocating a large buffer, which uses no physical memory because it is never accessed. */
export function collectGarbage(): void {
  if (!isHeapOwned) return
  fillers[0] = new ArrayBuffer(2 ** 27)
  fillers[0] = undefined
}
