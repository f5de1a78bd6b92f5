import type { ChunkSpan } from '../../dataset/commit/write-footers.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import type { StagedOutput } from '../commit/commit.ts'
import type { FinalTypes } from '../inference/column-types.ts'
import { collectSpellings } from '../inference/column-types.ts'
import type { Plan } from '../plan/plan.ts'
import type { Route } from '../route.ts'
import type { Transform } from '../transform.ts'

/**
 * Returns the row-processing step for a build of `plan` without partitions or a user callback. Workers encode row groups of at most
 * `groupRows` rows, which are appended directly to the output file.
 */
export function createEncodeTransform(plan: Plan, { partitionLayout: { groupRows } }: Route): Transform {
  return {
    buffersChunks: false,
    open: async (_, sink) => ({
      request: { requested: [...plan.columns.keys()], output: 'groups', groupRows, records: false },
      async addSlice({ group }, { result, chunk, segmentOrigin }) {
        const file = await sink.openFile(chunk, segmentOrigin)
        if (group) result.holdUntil(ignoreRejection(sink.files.append(file, segmentOrigin, group)))
      },
    }),
    describe: (types, chunks) => describePlainOutput(plan, types, chunks),
  }
}

/**
 * Returns the schema and row counts of output files that store every column of `plan` with the final `types`. `chunks` has the row counts
 * of each dataset chunk (one `chunk=NN` directory).
 */
export function describePlainOutput(plan: Plan, types: FinalTypes, chunks: ChunkSpan[]): StagedOutput {
  const fields = types.keptColumns.map((i) => types.fields[i])
  const kept = new Set(types.keptColumns)
  const dropped = new Set(types.fields.filter((_, i) => !kept.has(i) && plan.columns[i].optional).map(({ name }) => name))
  const inferred = new Set(plan.columns.filter(({ declared, inherited }) => !declared || inherited).map(({ name }) => name))
  return { written: types.fields, dropped, fields, inferred, chunks, choices: types.choices, spellings: collectSpellings(types.choices) }
}
