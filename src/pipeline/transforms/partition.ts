import { isSameType } from '../../columns/type-names.ts'
import type { DataType } from '../../columns/types.ts'
import { STRING } from '../../columns/types.ts'
import type { KeySettings, PartitionKey } from '../../dataset/partition-keys.ts'
import { checkDatePart, excludePartitionFields, formatKey, parseKey, resolvePartitionKeys } from '../../dataset/partition-keys.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { NO_ROW_LIMIT } from '../chunk-spans.ts'
import type { FinalTypes } from '../inference/column-types.ts'
import { resolveFinalTypes } from '../inference/column-types.ts'
import { getPartitionerColumnOrder } from '../partitions/split.ts'
import type { Plan } from '../plan/plan.ts'
import { createColumnFinder } from '../plan/plan-columns.ts'
import type { Route } from '../route.ts'
import type { Slice } from '../split/convert-split.ts'
import type { Transform } from '../transform.ts'
import { describePlainOutput } from './encode.ts'

/**
 * Returns the row-processing step for a partitioned build of `plan`. Workers hash-partition the rows, which are held in a temporary file
 * and merged into one file per partition when their output chunk ends.
 */
export function createPartitionTransform(plan: Plan, { partitionLayout }: Route): Transform {
  const keySettings = resolveKeyNames(partitionLayout.keys, plan)
  const keys = resolvePartitionKeys(
    keySettings,
    plan.columns.map(({ name, declared = STRING }) => ({ name, type: declared })),
  )
  const names = plan.columns.map(({ name }) => name)
  const requested = getPartitionerColumnOrder(names, keys)
  return {
    buffersChunks: true,
    async open(state, sink) {
      let chunkTypes = new ChunkTypes()
      sink.keys = keys
      return {
        request: {
          requested,
          output: { keys, hashPartitionCount: partitionLayout.hashPartitionCount },
          groupRows: NO_ROW_LIMIT,
          records: false,
        },
        addSlice(slice, { result, segmentOrigin }) {
          // Fail early if the column of a date-part key has become a string column.
          if (!state.types && keys.some(({ part }, i) => part && state.columns[result.delimiterIndex][requested[i]].profile.closed))
            checkKeys(keys, requested, resolveFinalTypes(plan, state.columns))
          chunkTypes.add(slice)
          if (slice.split) result.holdUntil(ignoreRejection(sink.spill.add(slice.split, segmentOrigin, keys)))
        },
        async flush() {
          const { types } = chunkTypes
          chunkTypes = new ChunkTypes()
          // Rows of two types cannot be merged. One of the two is not final, so the chunk will be converted again.
          if (!types) await sink.spill.clear()
          sink.spilledFields = types?.slice(keys.length).map((type, i) => ({ name: names[requested[keys.length + i]], type }))
        },
      }
    },
    describe(types, chunks) {
      checkKeys(keys, requested, types)
      const staged = describePlainOutput(plan, types, chunks)
      return { ...staged, written: excludePartitionFields(types.fields, keys), keys: resolvePartitionKeys(keySettings, staged.fields) }
    },
  }
}

/** Returns `keys` with the output name of each column, since a key may use the column's input name. */
function resolveKeyNames(keys: KeySettings, { columns }: Plan): KeySettings {
  if (keys.stored) return keys
  const findColumn = createColumnFinder(columns)
  const knownNames = new Set(columns.flatMap(({ name, input }) => [name.toLowerCase(), input.toLowerCase()]))
  const expressions = keys.expressions.map((text) => {
    const key = parseKey(text, (name) => knownNames.has(name.toLowerCase()))
    return formatKey({ ...key, name: findColumn(key.name, 'partitionBy').name })
  })
  return { ...keys, expressions }
}

/** Throws if one of `keys` takes a date part of a non-temporal column. `columns[i]` is the column index of `keys[i]`. */
function checkKeys(keys: PartitionKey[], columns: number[], { fields, conversions, choices, typeFlags }: FinalTypes): void {
  for (const [i, key] of keys.entries()) {
    const isAllNull = conversions.every((byColumn) => byColumn[columns[i]].isAllNull) && typeFlags[columns[i]] === 0
    if (!isAllNull) checkDatePart(key, fields[columns[i]].type, choices.get(key.name)?.reason)
  }
}

/** Tracks whether all rows of one dataset chunk (one `chunk=NN` directory) were parsed to the same column types. */
class ChunkTypes {
  /** The type of each column read. Undefined once two batches of rows have values of different types in one column. */
  types: DataType[] | undefined = []
  readonly #hasValues: boolean[] = []

  add({ nulls, keptRowCount: rowCount, split }: Slice): void {
    for (const [i, type] of split?.types.entries() ?? []) {
      if (this.types && !this.#hasValues[i]) this.types[i] = type
      else if (this.types && nulls[i] < rowCount && !isSameType(this.types[i], type)) this.types = undefined
      this.#hasValues[i] ||= nulls[i] < rowCount
    }
  }
}
