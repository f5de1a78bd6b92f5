import type { Field } from '../columns/types.ts'
import type { EvolvingSchema } from '../dataset/commit/evolve.ts'
import type { ArrowLoader } from '../interop/arrow-library.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { PartitionLayout } from './split/write-batch.ts'

/** The settings that determine how rows become files. They are JSON, so that they can be sent to cluster tasks. */
export interface Route {
  kind: 'direct' | 'partitions' | 'hook'
  chunkSize: number
  /** Whether a dataset chunk (one `chunk=NN` directory) may grow to a multiple of `chunkSize` rows, to avoid tiny partition files. */
  mayGrow: boolean
  partitionLayout: PartitionLayout
  /** The schema of the existing dataset, which new rows must match. Set only in an append without the `evolve` option. */
  existingFields: Field[] | undefined
  /** The schema of the existing dataset, which may gain columns or wider types. Set only in an append with the `evolve` option. */
  evolving: EvolvingSchema | undefined
}

/** The settings that determine how rows become files (`Route`), plus the non-JSON values needed to run the user's callbacks. */
export interface PipelineSettings extends Route {
  options: BuildSettings
  loadArrow: ArrowLoader
}
