import type { Batch, Column } from '../../columns/column.ts'
import { Sink } from '../../columns/sink.ts'
import type { Field } from '../../columns/types.ts'
import { type Lease, SharedPool } from '../../executor/shared-pool.ts'
import { type ArrowLayout, listLayoutBuffers, toArrowLayout } from '../../interop/arrow-layout.ts'
import { Printer } from '../../interop/text/printer.ts'
import type { TextFormat } from '../../interop/text/value-writers.ts'
import type { Footer } from '../../parquet/read/footer.ts'
import { createFileReader, type ReadSettings } from '../../parquet/read/reader.ts'
import { localStore } from '../../storage/local/store.ts'
import { type GroupLocation, readGroup, type Selection } from './group.ts'
import { createFilePart } from './locate.ts'
import { releaseBatch } from './scan.ts'
import { compileConditions } from './where.ts'

/** The columns, row filters and decoding settings of a Parquet read, as plain data that can be sent to a worker thread. */
export interface ReadPlan extends Omit<Selection, 'conditions'> {
  columnFilters: [Field, unknown][]
  settings: ReadSettings
}

/** One row group for a worker thread to read, with its file's path and footer, as plain data that can be sent to that thread. */
export interface GroupTask extends Omit<GroupLocation, 'file'> {
  path: string
  identity: string | undefined
  footer: Footer
}

export interface ArrowLayoutBatch {
  rows: number
  columns: ArrowLayout[]
}

/** Lines of text in a worker's shared memory, which are valid until `lease` is released. */
export interface PrintedText {
  text: Uint8Array
  lease: Lease
  hasMore: boolean
}

/** The target byte count of the formatted text that a worker thread returns per message. It is large enough for most whole row groups. */
const TEXT_BYTES = 8 << 20

/** The operations of a reader thread. Each public method handles one message type. */
export class ReadTasks {
  readonly #sinkPool = new SharedPool(() => new Sink(2 * TEXT_BYTES, true))
  #selection!: Selection
  #settings!: ReadSettings
  #printer: Printer | undefined
  /** The row groups that are only partly formatted as text, each with its next row (`from`), keyed by their index in the read order. */
  readonly #pendingGroups = new Map<number, { batch: Batch; from: number }>()

  prepare({ fields, int64, columnFilters, settings }: ReadPlan): void {
    this.#selection = { fields, int64, conditions: columnFilters.flatMap((test) => compileConditions(...test)) }
    this.#settings = settings
  }

  async layOut(task: GroupTask): Promise<ArrowLayoutBatch | undefined> {
    const group = await this.#readGroup(task, layOutColumn)
    return group && { rows: group.rows, columns: group.columns }
  }

  async print(task: GroupTask, taskIndex: number, format: TextFormat): Promise<PrintedText | undefined> {
    const batch = await this.#readGroup(task, (column) => column)
    if (!batch) return undefined
    this.#printer ??= new Printer(batch.fields, format)
    this.#pendingGroups.set(taskIndex, { batch, from: 0 })
    return this.printMore(taskIndex)
  }

  printMore(taskIndex: number): PrintedText {
    const { batch, from } = this.#pendingGroups.get(taskIndex) as { batch: Batch; from: number }
    const { item: sink, lease } = this.#sinkPool.acquire()
    const to = (this.#printer as Printer).print(batch, from, sink.reset(), TEXT_BYTES)
    const hasMore = to < batch.rows
    this.#pendingGroups.set(taskIndex, { batch, from: to })
    if (!hasMore && this.#pendingGroups.delete(taskIndex)) releaseBatch(batch)
    return { text: sink.getBytesFrom(), lease, hasMore }
  }

  async #readGroup<T>(
    { path, identity, footer, group, keys }: GroupTask,
    mapColumn: (column: Column, field: Field) => T,
  ): ReturnType<typeof readGroup<T>> {
    const source = await createFilePart(localStore, { path, directories: [], identity }).open()
    try {
      const file = createFileReader(source, footer, this.#settings)
      return await readGroup(this.#selection, { file, group, keys }, Number.POSITIVE_INFINITY, mapColumn)
    } finally {
      source.close()
    }
  }
}

/**
 * Converts `column` of `field` to buffers in Arrow's memory format, and frees those that are not reused. `column` is invalid afterwards.
 */
export function layOutColumn(column: Column, field: Field): ArrowLayout {
  const layout = toArrowLayout(field, column)
  releaseBatch({ columns: [column] }, new Set(listLayoutBuffers([layout]).map(({ buffer }) => buffer)))
  return layout
}
