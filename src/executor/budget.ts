import { availableParallelism, totalmem } from 'node:os'
import { MAX_BATCH_FIELDS } from '../csv/dialect.ts'
import { CsvhiveError } from '../error.ts'
import { canStartThreads } from './channel.ts'

const MB = 2 ** 20
/** The measured baseline memory of a Node process with csvhive loaded. `THREAD_BYTES` is that of each additional idle thread. */
const PROCESS_BYTES = 64 * MB
const THREAD_BYTES = 17 * MB
/** The memory for one table column's state on the main thread. `THREAD_COLUMN_BYTES` is that on each worker thread. */
const COLUMN_BYTES = 11_000
const THREAD_COLUMN_BYTES = 2500
/** The worst-case memory per column of the parsed rows that one thread buffers for a hook (the user's row-transforming callback). */
const HOOK_COLUMN_BYTES = 40_000
const ZSTD_BYTES = 5 * MB
/** The memory for a cloud storage SDK and its transfer buffers. */
const BUCKET_CLIENT_BYTES = 56 * MB
const READ_AHEAD_BYTES = { min: 8 * MB, perCore: 4 * MB, max: 64 * MB }
/** The minimum total size of one worker's buffers. */
const MIN_BUFFER_BYTES = 7 * MB
const PREFERRED_BUFFER_BYTES = 28 * MB
/** The preferred buffer size per table column, which lets a very wide table have row groups of several hundred rows. */
const PREFERRED_COLUMN_BUFFER_BYTES = 8000
const MAX_BUFFER_BYTES = 64 * MB
/** The fraction of the memory budget reserved for the rows passed to a user callback, or for grouping rows by partition. */
const RESERVE_FRACTION = 1 / 3
/**
 * The minimum average number of rows in a spill block (the rows of one batch and hash bucket, written to a temporary file). Each block has
 * a fixed cost per column, so this limits the number of hash buckets.
 */
const MIN_SPILL_BLOCK_ROWS = 128
export const DEFAULT_HASH_PARTITION_COUNT = 32
const MAX_HASH_PARTITION_COUNT = 128
/** The minimum input size for which worker threads are used. For less text, starting them takes more time than it saves. */
const MIN_THREADED_INPUT_BYTES = 12 * MB
const MAX_BATCH_ROWS = 1 << 18
/** The ratio of a batch's row capacity to its expected row count. Unused capacity is never touched, so it uses no memory. */
const ROW_CAPACITY_FACTOR = 1.2

export const MEMORY_SIZE = /^(\d+(?:\.\d+)?) ?([KMG])(?:i?B)?$/i

/** The properties of a job, besides its options, that determine its buffer sizes. */
export interface Workload {
  columns: number
  recordBytes: number
  /**
   * The step between parsing and Parquet encoding, if any: the user's callback (`hook`) or grouping by partition (`partitions`). A job with
   * both uses `hook`.
   */
  route: 'hook' | 'partitions' | undefined
  hasBucket: boolean
}

interface SizingOptions {
  memory?: number | string | undefined
  threads?: number | undefined
  parallel?: boolean | undefined
  chunkSize?: number | undefined
  compression?: string | undefined
}

/** A job's buffer and batch sizes. They depend on the `memory` option but not on the thread count, so the output does not either. */
export interface Sizes {
  splitBytes: number
  batchRows: number
  /** The number of bytes read past the end of a split (a byte range of the input), so that its last record is complete. */
  lookaheadBytes: number
  /** The number of bytes read before the start of a split (a byte range of the input), to guess where its first record starts. */
  lookbehindBytes: number
  /** The maximum bytes of input text buffered for one call of the user's callback, while collecting the rows that `batchSize` requests. */
  callBytes: number
  /** The maximum number of hash buckets into which rows are grouped, by partition directory, before they go to a temporary file. */
  hashPartitionCount: number
  /** The maximum decoded size of the rows that one task reads back from a temporary file and sorts by partition directory. */
  mergeBytes: number
}

/** Returns the sizes of input byte ranges, row batches and buffers for `workload`, within the memory budget of `options`. */
export function computeSizes(options: SizingOptions, workload: Workload): Sizes {
  const { buffers, reserve } = divideBudget(options, workload)
  const { columns, recordBytes, route } = workload
  // Spill blocks take more memory than encoded pages.
  const usableBytes = buffers * (route === 'partitions' ? 0.65 : 1)
  // With a hook, each of the two output buffers holds the text, and a code or a value for each field.
  const hookOutputCount = route === 'hook' ? 2 : 0
  // A row costs its text, its share of the output, a code or a value for each field, and a slot in each working array.
  const perRow = Math.min(9 * columns, 1.7 * recordBytes + columns) + 56 + hookOutputCount * 5 * columns
  // There are two output buffers. Long fields compress less, and may need an unescaped copy.
  const perByte = 1.9 + Math.min(2, recordBytes / columns / 25) + hookOutputCount * 0.75
  const text = Math.min((usableBytes * recordBytes) / (perByte * recordBytes + perRow), (usableBytes * 0.85) / perByte, 16 * MB)
  // Each chunk in a split has a row group, which takes memory however few its rows are.
  const rowGroupRowLimit = (options.chunkSize ?? MAX_BATCH_ROWS) * Math.ceil(5000 / columns)
  const rows = Math.min(
    (usableBytes - perByte * text) / perRow,
    MAX_BATCH_ROWS,
    MAX_BATCH_FIELDS / ROW_CAPACITY_FACTOR / columns - 2,
    rowGroupRowLimit,
  )
  const margin = Math.min(4 * recordBytes, 2 * MB)
  return {
    splitBytes: Math.ceil(Math.max(MB / 16, Math.min(text, rows * recordBytes))),
    batchRows: Math.ceil(rows * ROW_CAPACITY_FACTOR),
    lookaheadBytes: Math.ceil(Math.max(MB / 16, margin)),
    lookbehindBytes: Math.ceil(Math.max(MB / 128, margin)),
    callBytes: Math.ceil(reserve / 8),
    hashPartitionCount:
      2 ** Math.floor(Math.log2(Math.max(DEFAULT_HASH_PARTITION_COUNT, Math.min(rows / MIN_SPILL_BLOCK_ROWS, MAX_HASH_PARTITION_COUNT)))),
    mergeBytes: Math.ceil(Math.min(reserve / 10, 32 * MB)),
  }
}

/**
 * Returns the number of worker threads for `workload`: one per core, limited by the memory budget of `options` and by the input size
 * `textBytes`. 0 means that the caller's thread does the work.
 */
export function computeThreadCount(options: SizingOptions, workload: Workload, textBytes: number): number {
  const { free, buffers, reserve } = divideBudget(options, workload)
  const { memory, threads } = options
  // Only a worker thread's heap can be limited, so if `memory` is set, even a single worker gets its own thread. With `parallel`, the
  // hook's own work can justify a thread for any input larger than one split.
  const minTextBytes = options.parallel ? computeSizes(options, workload).splitBytes : MIN_THREADED_INPUT_BYTES
  if (textBytes < minTextBytes || (threads === 1 && memory === undefined) || !(options.parallel || canStartThreads())) return 0
  const extra = memory === undefined ? Math.max(0, getMachineMemory() / 8 - resolveMemoryBudget(options, workload)) : 0
  const bytesPerThread =
    buffers + estimateThreadBytes(options, workload.columns) + (workload.route === 'hook' ? workload.columns * HOOK_COLUMN_BYTES : 0)
  // The reserve covers two threads, so each further thread needs a reserve of its own.
  const maxThreads = Math.max(
    1,
    Math.min(
      Math.floor((free + extra) / bytesPerThread),
      Math.floor((free + extra + reserve) / (bytesPerThread + Math.min(reserve / 2, bytesPerThread))),
    ),
  )
  // If `threads` is set without `memory`, the budget does not limit the thread count.
  if (threads) return memory === undefined ? threads : Math.min(threads, maxThreads)
  return Math.min(availableParallelism(), maxThreads, Math.floor((textBytes * 2) / minTextBytes))
}

/**
 * Returns the number of jobs that may run at once. A second job, if memory allows, keeps a long job from blocking all others. More than two
 * would be no faster.
 */
export function getMaxConcurrentJobs(): number {
  return getMachineMemory() / 8 >= 256 * MB ? 2 : 1
}

/** The minimum bytes of Parquet input that justify starting one reader thread. */
const MIN_PARQUET_BYTES_PER_THREAD = 6 * MB
const READER_THREAD_BYTES = 48 * MB

/** Returns the number of threads for reading `parquetBytes` bytes of Parquet, or 0 if fewer than two would have work. */
export function computeReaderThreadCount(parquetBytes: number): number {
  const threads = Math.floor(
    Math.min(
      availableParallelism(),
      parquetBytes / MIN_PARQUET_BYTES_PER_THREAD,
      Math.max(2, getMachineMemory() / 8 / READER_THREAD_BYTES),
    ),
  )
  return threads > 1 && canStartThreads() ? threads : 0
}

/**
 * Divides the memory budget of `options` for `workload` into byte counts: `free` for all workers together, `buffers` for each worker's
 * buffers, and `reserve` for the rows passed to a user callback or grouped by partition.
 */
function divideBudget(options: SizingOptions, workload: Workload): { free: number; buffers: number; reserve: number } {
  const memory = resolveMemoryBudget(options, workload)
  const reserve = workload.route ? memory * RESERVE_FRACTION : 0
  const free = memory - reserve - PROCESS_BYTES - workload.columns * COLUMN_BYTES
  const thread = estimateThreadBytes(options, workload.columns)
  const twoWorkerBufferBytes = free / 2 - thread
  // Memory goes first to a second worker, then to buffers of the preferred size, and then to both more workers and larger buffers.
  const buffers =
    twoWorkerBufferBytes < MIN_BUFFER_BYTES
      ? Math.max(MIN_BUFFER_BYTES, free - thread)
      : Math.min(
          twoWorkerBufferBytes,
          Math.max(PREFERRED_BUFFER_BYTES, workload.columns * PREFERRED_COLUMN_BUFFER_BYTES, free / 8),
          MAX_BUFFER_BYTES,
        )
  return { free, buffers, reserve }
}

function estimateThreadBytes({ compression }: SizingOptions, columns: number): number {
  return THREAD_BYTES + columns * THREAD_COLUMN_BYTES + (compression === 'zstd' ? ZSTD_BYTES : 0)
}

/** Returns `options.memory` in bytes, minus the memory for bucket access, or the default budget. Throws if `memory` is too small. */
function resolveMemoryBudget(options: SizingOptions, { columns, route, hasBucket }: Workload): number {
  const { memory } = options
  // Wide rows need larger splits to make row groups of a useful length.
  const defaultBytes = (columns > 200 ? 160 : 128) * MB + Math.max(0, columns - 400) * (COLUMN_BYTES + 3 * THREAD_COLUMN_BYTES)
  const factor = route ? 1 / (1 - RESERVE_FRACTION) : 1
  if (memory === undefined) return Math.min(defaultBytes * factor, getMachineMemory() * 0.8)
  const network = hasBucket ? BUCKET_CLIENT_BYTES + computeReadAheadBytes(options) : 0
  const minMegabytes = Math.ceil(
    ((PROCESS_BYTES + estimateThreadBytes(options, columns) + MIN_BUFFER_BYTES + columns * COLUMN_BYTES) * factor + network) / MB,
  )
  const bytes = parseByteSize(memory)
  if (bytes >= minMegabytes * MB) return bytes - network
  throw new CsvhiveError(
    'OPTION',
    `\`memory\` of ${Math.round(bytes / MB)}MB is too small to keep. This job needs at least ${minMegabytes}MB.`,
  )
}

/** Returns the bytes to prefetch from a remote file, from `memory` or the core count: more threads need more concurrent requests. */
export function computeReadAheadBytes({ memory }: SizingOptions): number {
  const requested =
    memory === undefined
      ? Math.min(availableParallelism() * READ_AHEAD_BYTES.perCore, getMachineMemory() / 128)
      : parseByteSize(memory) / 32
  return Math.floor(Math.max(READ_AHEAD_BYTES.min, Math.min(requested, READ_AHEAD_BYTES.max)) / MB) * MB
}

/** Returns the bytes in `memory`, which is a number or a size such as 256MB. Units are powers of 1024. */
export function parseByteSize(memory: number | string): number {
  const [, amount, unit] = MEMORY_SIZE.exec(String(memory)) ?? []
  return unit ? Number(amount) * 1024 ** ('KMG'.indexOf(unit.toUpperCase()) + 1) : Number(memory)
}

function getMachineMemory(): number {
  return Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY)
}
