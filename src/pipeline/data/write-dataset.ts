import type { Batch } from '../../columns/column.ts'
import { getEvolvingSchema } from '../../dataset/commit/evolve.ts'
import { checkEvolvedColumns } from '../../dataset/commit/evolve-columns.ts'
import type { Transaction } from '../../dataset/commit/transaction.ts'
import { createKeySettings } from '../../dataset/partition-keys.ts'
import { throwIfAborted } from '../../error.ts'
import { DEFAULT_HASH_PARTITION_COUNT } from '../../executor/budget.ts'
import { Worker } from '../../executor/worker.ts'
import { castBatch } from '../../interop/cast.ts'
import { OutputSchema } from '../../interop/output-schema.ts'
import { parseDeclaredTypes, resolveWriteSettings } from '../../options/writing.ts'
import { EMPTY_SPAN, NO_ROW_LIMIT } from '../chunk-spans.ts'
import { commitDataset } from '../commit/commit.ts'
import { checkComplete, checkDeclared, fitOutput } from '../hooks/fit-output.ts'
import { findRejectFiles } from '../problems/reject-files.ts'
import { stageRejects } from '../problems/rejects.ts'
import { locateReport } from '../problems/report-location.ts'
import type { WriteResult } from '../result.ts'
import { ChunkSink } from '../sink/chunk-sink.ts'
import type { Tasks } from '../split/tasks.ts'
import { Stage } from '../stage.ts'
import { createInlineTasks } from '../workers.ts'
import { iterateBatches, type TableData } from './batches.ts'
import { iterateRowGroups } from './row-groups.ts'

const MERGE_BYTES = 8 << 20

/** Writes `data` as one dataset chunk (one `chunk=NN` directory) on the caller's thread, and commits it through `transaction`. */
export async function writeOneChunk(data: TableData, transaction: Transaction): Promise<WriteResult> {
  const { workspace, previous, snapshot, options } = transaction
  const { rowGroupSize = NO_ROW_LIMIT, chunkColumn = 'chunk' } = options
  const declared = parseDeclaredTypes(options.types)
  const evolving = await getEvolvingSchema(transaction)
  const existingFields = evolving ? undefined : snapshot?.fields
  checkDeclared(declared, existingFields)
  const schema = new OutputSchema(declared, [], 'types', existingFields)
  if (evolving) schema.evolveFrom(evolving.fields, evolving.untyped)
  // This write has no problems to report, but the report of a replaced dataset must be removed with that dataset.
  const report = await locateReport(workspace, [], options, false)
  const rejectFiles = await findRejectFiles(workspace, report, previous.entry, options)
  const worker = new Worker<Tasks>(await createInlineTasks())
  const stage = new Stage(workspace.stage, {})
  const partitionLayout = {
    keys: createKeySettings(options, snapshot?.keys),
    groupRows: rowGroupSize,
    hashPartitionCount: DEFAULT_HASH_PARTITION_COUNT,
  }
  const sink = new ChunkSink([worker], stage.files, stage.directory, partitionLayout, MERGE_BYTES)
  try {
    await worker.run('prepareWriting', resolveWriteSettings(options))
    let [rowsRead, rows] = [0, 0]
    const iterateCountedBatches = async function* (): AsyncGenerator<Batch> {
      for await (const batch of iterateBatches(data, schema)) {
        rowsRead += batch.rows
        yield batch
      }
    }
    for await (const batch of iterateRowGroups(iterateCountedBatches(), options.rowGroupSize)) {
      throwIfAborted(options.signal)
      await sink.write(1, castBatch(batch, fitOutput(batch.fields, existingFields, chunkColumn)))
      rows += batch.rows
    }
    stage.summary.rowCount = rowsRead
    const supplied = schema.supplied ? [{ source: 'the data', names: schema.supplied }] : []
    const renames = await checkEvolvedColumns(transaction, supplied, [], 'To leave them null, name them in `types`')
    workspace.warnings.push(
      ...renames.map(({ expected }) => `The data lacks ${expected}, and has new columns. If one was renamed, give it its old name.`),
    )
    if (rows) await sink.endChunk(1, async () => {})
    const fields = existingFields ? checkComplete(schema, existingFields, 'types') : fitOutput(schema.fields, undefined, chunkColumn)
    const written = await sink.finish(fields, options.compression)
    const staged = {
      written,
      fields,
      dropped: new Set<string>(),
      inferred: new Set(fields.map(({ name }) => name).filter((name) => !declared.has(name))),
      chunks: [{ ...EMPTY_SPAN, rows }],
      choices: new Map(),
      spellings: new Map(),
      keys: sink.keys,
    }
    const { problems: _, ...result } = await commitDataset(transaction, stage, staged, {
      report,
      ...(await stageRejects(stage, rejectFiles, snapshot !== undefined)),
      loads: [],
      evolving,
    })
    return result
  } finally {
    await sink.close()
    await worker.close()
  }
}
